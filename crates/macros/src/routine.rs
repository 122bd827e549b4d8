//! `#[routine]`: the C functions for a typed one. The conversions are in `vibe_routines::glue`.

use proc_macro::TokenStream;
use quote::{format_ident, quote};
use syn::{FnArg, GenericParam, ItemFn, ReturnType};

/// What each CPU needs for a level that an option names.
fn features(level: &str) -> &'static [(&'static str, &'static str)] {
    match level {
        "vectors" => &[("x86_64", "avx2,bmi1,bmi2,fma"), ("aarch64", "neon")],
        "crypto" => &[("x86_64", "avx2,bmi1,bmi2,aes,pclmulqdq"), ("aarch64", "aes,crc")],
        // With VAES come only the CPUs that keep their clock rate under 512-bit instructions.
        "avx512" => &[("x86_64", "avx512f,avx512bw,avx512vl,vaes,vpclmulqdq,bmi1,bmi2")],
        "any" => &[("x86_64", "sse2"), ("aarch64", "neon")],
        _ => panic!("the levels are `avx512`, `crypto`, `vectors` and `any`"),
    }
}

pub fn expand(options: &str, ItemFn { attrs, vis, sig, block }: ItemFn) -> TokenStream {
    let (name, generics) = (&sig.ident, &sig.generics);
    let parameters = sig.inputs.iter().filter_map(|input| if let FnArg::Typed(it) = input { Some(it) } else { None });
    let (patterns, types): (Vec<_>, Vec<_>) = parameters.map(|it| (&it.pat, &it.ty)).unzip();
    let arguments: Vec<_> = (0..types.len()).map(|index| format_ident!("argument{index}")).collect();
    let generic_names = generics.params.iter().filter_map(|parameter| match parameter {
        GenericParam::Type(it) => Some(&it.ident),
        GenericParam::Const(it) => Some(&it.ident),
        GenericParam::Lifetime(_) => None,
    });
    let instance = quote!(::<#(#generic_names),*>);
    let result = match &sig.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, result) => quote!(#result),
    };
    let glue = quote!(vibe_routines::glue);
    let levels = if options.is_empty() { "any" } else { options }.split(',').map(str::trim);
    let variants = levels.flat_map(|level| features(level).iter().map(move |cpu| (level, cpu)));
    let variants = variants.map(|(level, (cpu, features))| {
        let detected = format_ident!("is_{}_feature_detected", cpu.trim_end_matches("_64"));
        let (each, has_avx512, has_vectors) = (features.split(','), level == "avx512", level != "any");
        quote! {
            #[cfg(target_arch = #cpu)]
            if #glue::check(|| #(std::arch::#detected!(#each))&&*) {
                #[target_feature(enable = #features)]
                #[allow(clippy::too_many_arguments)]
                unsafe extern "C" fn #name #generics(
                    record: &vibe_contract::thread::ThreadRecord,
                    #(#arguments: <#types as #glue::Parameter>::C),*
                ) -> <#result as #glue::Outcome>::C {
                    #[allow(dead_code)]
                    const HAS_AVX512: bool = #has_avx512;
                    #[allow(dead_code)]
                    const HAS_VECTORS: bool = #has_vectors;
                    if let Some(refusal) = <#result as #glue::Outcome>::REFUSAL
                        && (false #(|| <#types as #glue::Parameter>::is_null(#arguments))*)
                    {
                        return refusal;
                    }
                    // SAFETY: the arguments are those of the method in the routine's row, and none is null.
                    #(let #patterns = unsafe { <#types as #glue::Parameter>::from_c(record, #arguments) };)*
                    #[allow(unused_variables)]
                    // SAFETY: compiled code passes its own thread.
                    let thread = unsafe { #glue::Caller::new(record) };
                    #glue::finish(#[inline(always)] move || -> #result #block)
                }
                return (#name #instance as *const ()).expose_provenance();
            }
        }
    });
    quote! {
        #(#attrs)*
        #vis fn #name #generics() -> usize {
            #(#variants)*
            (#glue::refuse::<#result> as *const ()).expose_provenance()
        }
    }
    .into()
}
