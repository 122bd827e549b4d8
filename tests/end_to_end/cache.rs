//! Later runs reuse what earlier ones made, and no state of the cache changes what a program does.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use crate::process::{Outcome, Process, run};
use crate::setup::*;

/// The squares of 0 to 9,999 modulo 7 add up to 19,999.
const USUAL: &str = "49999 0 0 en\n";
const NOBODY: u32 = 65534;

struct Cache(PathBuf);

impl Cache {
    fn new(name: &str) -> Cache {
        Cache(scratch(&format!("cache-{name}")).join("vibejvm"))
    }

    fn filled(name: &str) -> Cache {
        let cache = Cache::new(name);
        run(&mut cache.java(&["Warm"])).succeeded().printed(USUAL);
        cache
    }

    fn java(&self, arguments: &[&str]) -> Command {
        let mut java = fixture(&[&["-Xbatch", "-Duser.language=en"], arguments].concat());
        java.env("XDG_CACHE_HOME", self.0.parent().unwrap());
        java
    }

    /// With the log on standard error.
    fn logged(&self, arguments: &[&str]) -> Outcome {
        run(&mut self.java(&[&["-Xlog:cds:stderr:none"], arguments].concat())).succeeded()
    }

    fn files(&self) -> Vec<PathBuf> {
        fs::read_dir(&self.0).unwrap().map(|entry| entry.unwrap().path()).collect()
    }

    fn damage(&self, damage: impl Fn(&mut Vec<u8>)) {
        for file in self.files() {
            let mut bytes = fs::read(&file).unwrap();
            damage(&mut bytes);
            fs::write(file, bytes).unwrap();
        }
    }

    fn bytes(&self) -> u64 {
        self.files().iter().map(|file| file.metadata().unwrap().len()).sum()
    }

    fn command(&self, arguments: &[&str]) -> Outcome {
        let mut command = on_target(LIBRARY.with_file_name("vibejvm"));
        run(command.env("JAVA_HOME", &*JDK).arg("cache").arg("--folder").arg(&self.0).args(arguments)).succeeded()
    }
}

/// How many were reused and how many made, from a line such as `12 class files reused, and 3 made anew`.
#[track_caller]
fn tally(outcome: &Outcome, sort: &str) -> [u32; 2] {
    let line = outcome.stderr.lines().rfind(|line| line.contains(sort)).unwrap_or_else(|| panic!("{outcome}"));
    line.split(' ').filter_map(|word| word.parse().ok()).collect::<Vec<_>>().try_into().unwrap()
}

/// Runs a command through another that sets a limit first.
fn limited(limit: &[&str], command: &Command) -> Outcome {
    let mut wrapper = Command::new(limit[0]);
    wrapper.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    run(wrapper.args(&limit[1..]).arg(command.get_program()).args(command.get_args()))
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

#[test]
fn a_later_run_reuses_classes_and_code() {
    let cache = Cache::new("reuse");
    let [first, second] = [(); 2].map(|()| cache.logged(&["Warm"]).printed(USUAL));
    for sort in ["class files", "checked classes", "baseline methods", "optimised methods"] {
        let ([none, made], [reused, again]) = (tally(&first, sort), tally(&second, sort));
        assert!(none == 0 && reused > made / 2 && again <= made / 2, "{sort}\n{first}{second}");
    }
    let listing = run(&mut cache.java(&["-XX:+PrintCompilation", "Warm"])).succeeded().stdout;
    assert!(listing.lines().any(|line| line.contains(" 4 ") && line.contains("Warm::step") && line.ends_with("cache")));
}

#[test]
fn another_program_starts_from_the_boot_image() {
    let cache = Cache::new("boot");
    run(&mut cache.java(&["-Xshare:dump"])).succeeded();
    let modules = ["--add-opens=java.base/java.lang=ALL-UNNAMED", "--add-modules=ALL-SYSTEM"];
    for options in [&[][..], &modules, &["--enable-native-access=ALL-UNNAMED"]] {
        let outcome = cache.logged(&[options, &["Hello"]].concat()).printed("Hello, world\n");
        assert!(tally(&outcome, "baseline methods")[0] > 500, "{outcome}");
    }
}

#[test]
fn a_restored_boot_layer_is_the_one_that_hotspot_computes() {
    let cache = Cache::new("layer");
    let stored: [&[&str]; 4] = [
        &[],
        &["--add-opens=java.base/java.lang=ALL-UNNAMED", "--add-reads=java.sql=java.desktop"],
        &["--add-exports=java.base/no.such=ALL-UNNAMED", "--enable-native-access=ALL-UNNAMED,java.sql,absent"],
        &["--add-modules=ALL-DEFAULT,java.se"],
    ];
    let computed: [&[&str]; 2] = [&["--add-modules=jdk.incubator.vector"], &["--limit-modules=java.sql"]];
    for (index, options) in stored.into_iter().chain(computed).enumerate().step_by(if *EMULATED { 2 } else { 1 }) {
        let arguments = [options, &["BootLayer"]].concat();
        let hotspot = run(reference("java").args(["-Xshare:off", "-cp"]).arg(&*FIXTURES).args(&arguments)).succeeded();
        for stress in [&[][..], &[&gc_stress(5000)[..]]] {
            run(&mut cache.java(&[stress, &arguments].concat())).agrees_with(&hotspot).unwrap();
        }
        assert_eq!(
            tally(&cache.logged(&arguments), "boot layers"),
            [u32::from(index < stored.len()), 0],
            "{options:?}"
        );
    }
}

#[test]
fn settings_are_those_of_this_run() {
    let cache = Cache::filled("settings");
    let changed = ["-Dstep=4", "-Dsecret=5000000000", "-Dtext=abc", "-ea", "-Duser.language=fr", "-Xmx40m", "Warm"];
    for _ in 0..2 {
        run(&mut cache.java(&changed)).succeeded().printed("59999 5000000003 10000 fr\n");
        run(&mut cache.java(&["Warm"])).succeeded().printed(USUAL);
    }
}

#[test]
fn code_that_another_workload_gives_up_is_replaced() {
    let cache = Cache::filled("workload");
    let given_up = || {
        let listing = run(&mut cache.java(&["-XX:+PrintCompilation", "Warm", "lines"])).mentioned("30000 0 0 en");
        listing.stdout.lines().filter(|line| line.contains("Warm::step") && line.contains("made not entrant")).count()
    };
    given_up();
    assert_eq!(given_up(), 0);
}

#[test]
fn a_changed_class_is_seen_though_size_and_date_are_the_same() {
    let (cache, folder) = (Cache::new("changed"), scratch("changed-class"));
    let source = "public class Sum { public static void main(String[] a) { long sum = 0;
        for (int i = 0; i < 10000; i++) sum += twice(); System.out.println(sum); }
        static int twice() { return 2 * Part.size(); } } class Part { static int size() { return 11; } }";
    fs::write(folder.join("Sum.java"), source).unwrap();
    run(javac().arg(folder.join("Sum.java"))).succeeded();
    let sum = || run(&mut cache.java(&["-cp", folder.to_str().unwrap(), "Sum"])).succeeded();
    sum().printed("220000\n");

    let part = folder.join("Part.class");
    let (mut bytes, date) = (fs::read(&part).unwrap(), part.metadata().unwrap().modified().unwrap());
    // bipush 11, ireturn
    let push = bytes.windows(3).position(|code| code == [0x10, 11, 0xac]).unwrap();
    let mut rewrite = |code: [u8; 3]| {
        bytes[push..push + 3].copy_from_slice(&code);
        fs::write(&part, &bytes).unwrap();
        File::open(&part).unwrap().set_modified(date).unwrap();
    };
    rewrite([0x10, 12, 0xac]);
    sum().printed("240000\n");
    rewrite([0x10, 12, 0xb0]);
    run(&mut cache.java(&["-cp", folder.to_str().unwrap(), "Sum"])).exited_with(1).complained("VerifyError");
}

#[test]
fn a_verified_class_is_refused_once_its_constraints_fail() {
    let (cache, folder) = (Cache::new("constraints"), scratch("constraints"));
    let build = |name: &str, source: &str| {
        fs::write(folder.join(name), source).unwrap();
        run(javac().arg(folder.join(name))).succeeded();
        run(&mut cache.java(&["-cp", folder.to_str().unwrap(), "Upcast"]))
    };
    let upcast = "class Base {} class Derived extends Base {} public class Upcast {
        static Base up(Derived derived) { return derived; } public static void main(String[] a) { up(null); } }";
    build("Upcast.java", upcast).succeeded();
    build("Derived.java", "class Derived {}").exited_with(1).complained("VerifyError");
}

#[test]
fn nothing_of_a_run_is_stored_and_only_the_owner_can_read() {
    let cache = Cache::new("private");
    let secret = 0x1234_5678_9abc_def1_u64;
    let mut java = cache.java(&[&format!("-Dsecret={secret}"), "-Dtext=a-property", "Warm", "an-argument"]);
    run(java.env("VARIABLE", "an-environment")).succeeded().mentioned(&(secret ^ 10).to_string());
    assert_eq!(cache.0.metadata().unwrap().mode() & 0o777, 0o700);
    let stored = contents(&cache.files()).concat();
    let holds = |wanted: &[u8]| stored.windows(wanted.len()).any(|window| window == wanted);
    assert!(holds(b"java/lang/String"));
    let (folded, variable_length) = ((secret ^ 10).to_le_bytes(), [0xe2, 0xfb, 0xe6, 0xab, 0x93, 0x9e]);
    for data in
        [&b"a-property"[..], b"an-argument", b"an-environment", &secret.to_le_bytes(), &folded, &variable_length]
    {
        assert!(!holds(data), "{data:?}");
    }
    assert!(cache.files().iter().all(|file| file.metadata().unwrap().mode() & 0o777 == 0o600));
}

#[test]
fn damage_costs_only_time_and_is_mended() {
    let damages: [fn(&mut Vec<u8>); 6] = [
        Vec::clear,
        |bytes| bytes.truncate(20),
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| bytes.iter_mut().skip(16).step_by(997).for_each(|byte| *byte ^= 4),
        |bytes| bytes.iter_mut().skip(8).take(100_000).for_each(|byte| *byte ^= 1),
        |bytes| bytes[16..].fill(0xff),
    ];
    let cache = Cache::filled("damage");
    for damage in damages {
        cache.damage(damage);
        let [damaged, mended] = [(); 2].map(|()| tally(&cache.logged(&["Warm"]).printed(USUAL), "baseline methods"));
        assert!(damaged[1] > 100 && mended[1] < 100, "{damaged:?} {mended:?}");
    }
}

#[test]
fn the_packs_of_another_jdk_are_not_used_even_under_our_names() {
    let (ours, theirs) = (Cache::filled("our-jdk"), Cache::new("their-jdk"));
    let jdk = theirs.0.with_file_name("jdk");
    run(Command::new("cp").arg("-rs").arg(JDK.canonicalize().unwrap()).arg(&jdk)).succeeded();
    fs::remove_file(jdk.join("release")).unwrap();
    fs::write(jdk.join("release"), fs::read_to_string(JDK.join("release")).unwrap() + "VENDOR=\"Another\"\n").unwrap();
    run(&mut theirs.java(&[&format!("-Djava.home={}", jdk.display()), "Warm"])).succeeded().printed(USUAL);
    let foreign = theirs.files().into_iter().max_by_key(|file| file.metadata().unwrap().len()).unwrap();
    ours.files().iter().for_each(|file| _ = fs::copy(&foreign, file).unwrap());
    assert_eq!(tally(&ours.logged(&["Warm"]).printed(USUAL), "baseline methods")[0], 0);
}

#[test]
fn what_another_user_could_write_is_ignored() {
    let cache = Cache::filled("trust");
    let is_ignored = || {
        let outcome = cache.logged(&["Warm"]).printed(USUAL).complained("another user could write it");
        assert_eq!(tally(&outcome, "baseline methods")[0], 0);
    };
    set_mode(&cache.0, 0o770);
    is_ignored();
    set_mode(&cache.0, 0o700);
    cache.files().iter().for_each(|file| set_mode(file, 0o602));
    is_ignored();
    // Only root can give a file away.
    if cache.files().iter().all(|file| std::os::unix::fs::chown(file, Some(NOBODY), None).is_ok()) {
        is_ignored();
    }
}

#[test]
fn a_cache_that_cannot_be_written_is_still_read() {
    let cache = Cache::new("read-only");
    run(&mut cache.java(&["-Xshare:dump"])).succeeded();
    cache.files().iter().for_each(|file| set_mode(file, 0o444));
    set_mode(&cache.0, 0o555);
    let (before, is_root) = (contents(&cache.files()), cache.0.metadata().unwrap().uid() == 0);
    let limit = if is_root { &["setpriv", "--bounding-set=-dac_override"][..] } else { &["env"] };
    let outcome = limited(limit, &cache.java(&["-Xlog:cds:stderr:none", "Warm"]));
    set_mode(&cache.0, 0o700);
    let outcome = outcome.succeeded().printed(USUAL).complained("Cannot write");
    assert!(tally(&outcome, "baseline methods")[0] > 500, "{outcome}");
    assert!(contents(&cache.files()) == before);
}

#[test]
fn lack_of_room_or_of_a_home_is_silent() {
    let cache = Cache::new("no-room");
    for limit in ["--fsize=0", "--fsize=300000", "--fsize=300000"] {
        assert_eq!(limited(&["prlimit", limit], &cache.java(&["Warm"])).succeeded().printed(USUAL).stderr, "");
        assert!(cache.files().iter().all(|file| file.extension().unwrap() == "pack"));
    }
    for home in ["/dev/null", "relative"] {
        let outcome = run(cache.java(&["Warm"]).env_remove("XDG_CACHE_HOME").env("HOME", home).current_dir(&cache.0));
        assert_eq!(outcome.succeeded().printed(USUAL).stderr, "");
        assert!(!cache.0.join("relative").exists());
    }
}

#[test]
fn many_vms_share_it_and_may_be_killed_at_any_time() {
    let cache = Cache::new("crowd");
    let start = |round: u64| {
        Process::start(&mut cache.java(&[&format!("-XX:CompileThresholdScaling=0.{}", round + 1), "Warm"]))
    };
    for round in 0..if *EMULATED { 1 } else { 4 } {
        let (survivors, victim) = ([(); 3].map(|()| start(round)), start(round + 4));
        // It writes once it has printed.
        victim.await_line(USUAL);
        std::thread::sleep(Duration::from_millis(round));
        drop(victim);
        survivors.into_iter().for_each(|survivor| _ = survivor.finish().succeeded().printed(USUAL));
    }
    assert!(tally(&cache.logged(&["Warm"]).printed(USUAL), "class files")[0] > 300);
}

#[test]
fn it_stays_within_its_size_and_can_be_turned_off() {
    let cache = Cache::new("size");
    run(&mut cache.java(&["-Xshare:off", "Warm"])).succeeded().printed(USUAL);
    assert!(!cache.0.exists());
    for program in ["Hello", "Warm", "Echo"] {
        run(&mut cache.java(&["-XX:MaxCacheSize=4m", program])).succeeded();
        assert!((1 << 20..=4 << 20).contains(&cache.bytes()), "{}", cache.bytes());
    }
}

#[test]
fn the_command_warms_shows_and_clears() {
    let cache = Cache::new("command");
    cache.command(&[]).mentioned("0 packs");
    // Under qemu the command cannot start another program.
    if *EMULATED {
        return;
    }
    cache.command(&["warm", "-Xbatch", "-cp", FIXTURES.to_str().unwrap(), "Warm"]);
    assert!(tally(&cache.logged(&["Warm"]), "optimised methods")[0] > 0);
    cache.command(&["show"]).mentioned("-boot");
    fs::write(cache.0.join("mine"), "").unwrap();
    cache.command(&["clear"]);
    assert_eq!(cache.files(), [cache.0.join("mine")]);
}
