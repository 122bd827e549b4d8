//! The boot layer of modules and the built-in loaders, which the JDK would otherwise compute in each run.
//!
//! They are copied just after it has. A later run puts them in the static fields where the JDK looks for HotSpot's.

use vibe_cache::{Bytes, Key};
use vibe_options::Options;

use super::objects::{Graph, Number, Rules, Writer};
use super::{Cache, Sort};
use crate::loading::module_tables::{self, ModuleTables};
use crate::{Thread, Throws, jdk};

/// The properties that the layer may depend on, and those that give it other modules or have it print something.
const HARMLESS: [&str; 4] =
    ["jdk.module.main", "jdk.module.add", "jdk.module.enable.native.access", "jdk.module.illegal.native.access"];
const HARMFUL: [&str; 3] = ["jdk.module.", "jdk.system.module.", "java.system.class.loader"];

/// A byte of the layer takes so much longer to make than other entries' do.
const EFFORT: usize = 8;

/// The JDK takes these from the copy, or sets them anew.
const RULES: Rules = Rules {
    is_copied: |field, object| {
        let is_loader = object.class().ancestry().any(|class| class.name() == jdk::ClassLoader.name.as_bytes());
        is_loader || field.rom().name() == b"packageToModule" || object.class().name() == jdk::String.name.as_bytes()
    },
    is_omitted: |field| matches!(field.rom().name(), b"ucp" | b"classLoaderValueMap"),
};

/// The loaders, the layer, and what the VM knows of its modules. The objects follow.
type Roots<'a> = (Number, Number, Vec<ModuleTables<'a>>);

fn key_for(options: &Options) -> Option<Key> {
    let starts_with_any = |name: &[u8], all: &[&str]| all.iter().any(|prefix| name.starts_with(prefix.as_bytes()));
    let mut relevant = options.properties.iter().filter(|(name, _)| starts_with_any(name, &HARMFUL));
    relevant.try_fold(Key::default(), |key, (name, value)| {
        starts_with_any(name, &HARMLESS).then(|| key.and(name).and(value))
    })
}

/// Runs the second phase of the JDK's start, with a stored layer if there is one. Tells whether it succeeded.
pub(crate) fn boot_modules(t: &mut Thread, phase: impl FnOnce(&mut Thread) -> Throws<bool>) -> Throws<bool> {
    let Some((cache, key)) = t.vm().cache.as_ref().zip(key_for(&t.vm().options)) else { return phase(t) };
    let stored = cache.get(Sort::BootLayer, key, 0);
    let is_restored = stored.as_ref().map_or(Ok(false), |stored| t.scope(|t| restore(t, stored)))?;
    if !phase(t)? {
        return Ok(false);
    }
    let layer = if is_restored {
        apply_options(t)?;
        stored.inspect(|_| cache.note_reused(Sort::BootLayer))
    } else {
        copy(t, cache)?
    };
    cache.boot_layer.get_or_init(|| layer.map(|layer| (key, layer)));
    Ok(true)
}

fn copy(t: &mut Thread, cache: &Cache) -> Throws<Option<Bytes>> {
    let layer = jdk::System::bootLayer.get(t, t.mirror(jdk::System.loaded(t.vm()).expect("it has run")));
    let layer = jdk::ArchivedBootLayer.construct(t, "(Ljava/lang/ModuleLayer;)V", &[layer.into()])?;
    let holder = jdk::ArchivedClassLoaders.initialize(t)?;
    let loaders = jdk::ArchivedClassLoaders::archivedClassLoaders.get(t, t.mirror(holder));
    let mut writer = Writer::new(t, RULES);
    let [loaders, layer] = [loaders, Some(layer)].map(|root| writer.number(root.map(|root| root.get(t))));
    let tables = module_tables::describe(t, |object| writer.number(Some(object)));
    // The JDK warns of these as it makes the layer.
    if tables.iter().any(|module| module.name.starts_with("jdk.incubator.")) {
        return Ok(None);
    }
    let roots: Roots = (loaders, layer, tables);
    let copy = writer.finish(postcard::to_extend(&roots, Vec::new()).expect("a vector has room"));
    let copy = copy.inspect_err(|class| t.vm().log_cache(format_args!("Cannot store the boot layer, for {class}")));
    Ok(copy
        .ok()
        .inspect(|copy| cache.note_made(Sort::BootLayer, EFFORT * copy.len()))
        .map(|copy| Bytes::copy_from_slice(&copy)))
}

fn restore(t: &mut Thread, stored: &[u8]) -> Throws<bool> {
    let Ok(((loaders, layer, tables), graph)) = postcard::from_bytes::<(Roots, Graph)>(stored) else {
        return Ok(false);
    };
    let is_too_late = |t: &Thread| jdk::BuiltinClassLoader.loaded(t.vm()).is_some_and(|class| class.is_initialized());
    let Some(restored) = graph.restore(t)?.filter(|_| !is_too_late(t)) else { return Ok(false) };
    for (class, field, root) in [
        (jdk::ArchivedClassLoaders, jdk::ArchivedClassLoaders::archivedClassLoaders, loaders),
        (jdk::ArchivedBootLayer, jdk::ArchivedBootLayer::archivedBootLayer, layer),
    ] {
        let class = class.initialize(t)?;
        field.set(t, t.mirror(class), restored.get(root));
    }
    module_tables::define(t, tables, |number| restored.get(number).expect("a module has an object"))?;
    restored.classes.iter().try_for_each(|class| class.initialize(t))?;
    Ok(true)
}

/// What the options add is partly outside the copy. These methods also warn, and remove the options' properties.
fn apply_options(t: &mut Thread) -> Throws<()> {
    let layer = jdk::System::bootLayer.get(t, t.mirror(jdk::System.loaded(t.vm()).expect("it has run")));
    jdk::ModuleBootstrap.call(t, "addModules", "()Ljava/util/Set;", &[])?;
    for method in ["addExtraReads", "addExtraExportsAndOpens", "addEnableNativeAccess"] {
        jdk::ModuleBootstrap.call(t, method, "(Ljava/lang/ModuleLayer;)V", &[layer.into()])?;
    }
    Ok(())
}
