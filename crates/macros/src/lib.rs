//! The attributes that make C functions of typed Rust ones. The conversions are in each user's `glue`.

mod routine;

use proc_macro::TokenStream;
use quote::{format_ident, quote};
use syn::{FnArg, ItemFn, ReturnType, parse_macro_input};

/// Makes a function that gives the address of a routine for this CPU.
///
/// The options are levels of CPU features, best first, and the body is compiled for each. It sees the calling
/// `thread`, and its level in `HAS_VECTORS` and `HAS_AVX512`. Below the last level the routine always refuses, so a
/// total one ends with `any`, which is also the default.
#[proc_macro_attribute]
pub fn routine(options: TokenStream, item: TokenStream) -> TokenStream {
    routine::expand(&options.to_string(), parse_macro_input!(item as ItemFn))
}

/// Makes a C function whose first parameter is the `JNIEnv*`, and whose others convert to those declared.
///
/// It goes from native code to running, opens a handle scope, and returns zero if the body throws.
/// An exception that is pending is set aside for the call, unless the option is `keep_exception`.
/// With `#[entry(no_env)]` there is no `JNIEnv*`, and the calling thread is looked up.
#[proc_macro_attribute]
pub fn entry(options: TokenStream, item: TokenStream) -> TokenStream {
    let ItemFn { attrs, sig, block, .. } = parse_macro_input!(item as ItemFn);
    let (name, generics, inputs, output) = (&sig.ident, &sig.generics, &sig.inputs, &sig.output);
    let types: Vec<_> = (inputs.iter().skip(1))
        .filter_map(|input| if let FnArg::Typed(input) = input { Some(&input.ty) } else { None })
        .collect();
    let names: Vec<_> = (0..types.len()).map(|index| format_ident!("argument{index}")).collect();
    let type_parameters = generics.type_params().map(|parameter| &parameter.ident);
    let result = match output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, result) => quote!(#result),
    };
    let options = options.to_string();
    let sets_aside = options != "keep_exception";
    let (env_parameter, env) = match options.as_str() {
        "" | "keep_exception" => (quote!(env: crate::glue::Env,), quote!(env)),
        "no_env" => (quote!(), quote!(crate::glue::Env::current())),
        _ => return quote!(compile_error!("the options are `no_env` and `keep_exception`");).into(),
    };
    quote! {
        #(#attrs)*
        #[allow(non_snake_case, clippy::too_many_arguments, clippy::missing_safety_doc, clippy::needless_lifetimes)]
        pub unsafe extern "C" fn #name #generics(#env_parameter #(#names: <#types as crate::glue::Parameter>::C),*)
            -> <#result as crate::glue::ToC>::C
        {
            #[inline(always)]
            fn body #generics(#inputs) #output #block

            // SAFETY: the C caller keeps to JNI's rules: it is attached, and its arguments are what they claim.
            unsafe {
                crate::glue::enter::<#result>(#env, #sets_aside, |t| {
                    #(let #names = crate::glue::FromC::from_c(t, #names)?;)*
                    let result = body::<#(#type_parameters),*>(t, #(#names),*);
                    crate::glue::ToC::escape(result, t)
                })
            }
        }
    }
    .into()
}
