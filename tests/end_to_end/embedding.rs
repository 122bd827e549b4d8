//! A C program that was linked against HotSpot runs on us, unchanged.

use crate::process::run;
use crate::setup::*;

#[test]
fn a_host_linked_with_ljvm_finds_us_through_the_library_path() {
    let (host, hotspot) = (scratch("host").join("host"), JDK.join("lib/server"));
    let mut cc = cc(*EMULATED);
    cc.arg("-o").args([&host, &source("tests/end_to_end/fixtures/host/host.c")]).arg("-L").arg(hotspot);
    run(cc.args(["-ljvm", "-Wl,--allow-shlib-undefined"])).succeeded();

    let expected = "VibeJVM: yes\ncreated: 1\nsecond VM: -5\nHello, world\nmax: 7\n\
                    thrown: For input string: \"x\"\nbefore attaching: -2\nattached as: guest\ndestroyed: 0\n";
    for (folder, java_home) in [(LIBRARY.parent().unwrap(), Some(&*JDK)), (&HOME.join("lib/server"), None)] {
        let mut host = on_target(host.clone());
        host.env("LD_LIBRARY_PATH", folder).envs(java_home.map(|home| ("JAVA_HOME", home)));
        run(host.arg(format!("-Djava.class.path={}", FIXTURES.display()))).succeeded().printed(expected);
    }
}
