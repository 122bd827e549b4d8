//! Running a program to its end, and judging what it did.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{fmt, thread};

/// Only there to end a hang.
const PATIENCE: Duration = Duration::from_secs(240);
const LINES_SHOWN: usize = 30;

pub struct Process {
    command: String,
    child: Child,
    stdout: Receiver<String>,
    stderr: Receiver<String>,
}

fn lines_of(pipe: impl Read + Send + 'static) -> Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let (mut reader, mut line) = (BufReader::new(pipe), Vec::new());
        while reader.read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
            _ = sender.send(String::from_utf8_lossy(&line).into_owned());
            line.clear();
        }
    });
    receiver
}

impl Process {
    pub fn start(command: &mut Command) -> Process {
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let (stdout, stderr) = (lines_of(child.stdout.take().unwrap()), lines_of(child.stderr.take().unwrap()));
        let words = [command.get_program()].into_iter().chain(command.get_args());
        let command = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
        Process { command, child, stdout, stderr }
    }

    /// Consumes standard output up to a line that holds `text`.
    #[track_caller]
    pub fn await_line(&self, text: &str) {
        let found = std::iter::from_fn(|| self.stdout.recv_timeout(PATIENCE).ok()).any(|line| line.contains(text));
        assert!(found, "{} never printed `{text}`\n{}", self.command, self.stderr.try_iter().collect::<String>());
    }

    pub fn signal(&self, name: &str) {
        run(Command::new("sh").args(["-c", &format!("kill -s {name} {}", self.child.id())])).succeeded();
    }

    pub fn finish(mut self) -> Outcome {
        let deadline = Instant::now() + PATIENCE;
        let status = loop {
            match self.child.try_wait().unwrap() {
                None if Instant::now() < deadline => thread::sleep(Duration::from_millis(2)),
                status => break status,
            }
        };
        _ = self.child.kill();
        // A grandchild may keep a pipe open.
        let drain = |lines: &Receiver<String>| {
            std::iter::from_fn(|| lines.recv_timeout(Duration::from_secs(10)).ok()).collect()
        };
        Outcome { command: self.command.clone(), status, stdout: drain(&self.stdout), stderr: drain(&self.stderr) }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

pub fn run(command: &mut Command) -> Outcome {
    Process::start(command).finish()
}

pub struct Outcome {
    command: String,
    /// None after a hang.
    pub status: Option<ExitStatus>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn exited_with(self, code: i32) -> Outcome {
        assert!(self.status.and_then(|status| status.code()) == Some(code), "expected status {code}\n{self}");
        self
    }

    #[track_caller]
    pub fn succeeded(self) -> Outcome {
        self.exited_with(0)
    }

    /// All of standard output.
    #[track_caller]
    pub fn printed(self, text: &str) -> Outcome {
        assert!(self.stdout == text, "expected the output {text:?}\n{self}");
        self
    }

    /// A part of standard error.
    #[track_caller]
    pub fn complained(self, text: &str) -> Outcome {
        assert!(self.stderr.contains(text), "expected {text:?} on standard error\n{self}");
        self
    }

    /// A part of either stream.
    #[track_caller]
    pub fn mentioned(self, text: &str) -> Outcome {
        assert!(self.stdout.contains(text) || self.stderr.contains(text), "expected {text:?}\n{self}");
        self
    }

    /// Compares the status and both streams with those of the same program on HotSpot.
    pub fn agrees_with(&self, hotspot: &Outcome) -> Result<(), String> {
        if (self.status, &self.stdout, &self.stderr) == (hotspot.status, &hotspot.stdout, &hotspot.stderr) {
            return Ok(());
        }
        let mut report = self.heading();
        let mut theirs = hotspot.stdout.lines();
        let pairs = self.stdout.lines().map_while(|ours| Some((ours, theirs.next()?)));
        for (ours, theirs) in pairs.filter(|(ours, theirs)| ours != theirs).take(LINES_SHOWN / 3) {
            report += &format!("  HotSpot: {theirs}\n  VibeJVM: {ours}\n");
        }
        if let Some(missing) = theirs.next() {
            report += &format!("  the output ends before: {missing}\n");
        }
        let surplus = self.stdout.lines().skip(hotspot.stdout.lines().count());
        for line in surplus.chain(self.stderr.lines()).take(LINES_SHOWN) {
            report += &format!("  | {line}\n");
        }
        Err(report)
    }

    fn heading(&self) -> String {
        format!("{}\n  {}\n", self.command, self.status.map_or("hung".into(), |status| status.to_string()))
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.heading())?;
        for (name, text) in [("out", &self.stdout), ("err", &self.stderr)] {
            text.lines().take(LINES_SHOWN).try_for_each(|line| writeln!(f, "  {name}| {line}"))?;
        }
        Ok(())
    }
}
