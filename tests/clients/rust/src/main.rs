//! The crate finds the library under `JAVA_HOME`, and detaches threads from a thread-local destructor.

use jni::objects::{JString, JValue};
use jni::{InitArgsBuilder, JavaVM, jni_sig, jni_str};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let vm = JavaVM::new(InitArgsBuilder::new().option("-Xcheck:jni").build()?)?;
    vm.attach_current_thread(|env| -> jni::errors::Result<()> {
        let key = env.new_string("java.vm.name")?;
        let signature = jni_sig!("(Ljava/lang/String;)Ljava/lang/String;");
        let name =
            env.call_static_method(jni_str!("java/lang/System"), jni_str!("getProperty"), signature, &[(&key).into()])?;
        println!("{}", env.cast_local::<JString>(name.l()?)?);
        Ok(())
    })?;
    for number in [-1, -2] {
        let vm = vm.clone();
        let absolute = std::thread::spawn(move || {
            vm.attach_current_thread(|env| {
                env.call_static_method(
                    jni_str!("java/lang/Math"),
                    jni_str!("abs"),
                    jni_sig!("(I)I"),
                    &[JValue::Int(number)],
                )?
                .i()
            })
        });
        println!("{}", absolute.join().expect("the thread does not panic")?);
    }
    // SAFETY: nothing uses the VM after this. It waits for the threads above, so they must have detached.
    unsafe { vm.destroy() }?;
    Ok(())
}
