//! Writes log lines where, and as, `-Xlog` asked.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};

/// What the VM can log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Gc,
    ClassLoad,
    JniResolve,
    Cache,
}

impl Topic {
    pub(crate) const ALL: [Topic; 4] = [Topic::Gc, Topic::ClassLoad, Topic::JniResolve, Topic::Cache];

    pub(crate) fn tags(self) -> &'static [&'static str] {
        match self {
            Topic::Gc => &["gc"],
            Topic::Cache => &["cds"],
            Topic::ClassLoad => &["class", "load"],
            Topic::JniResolve => &["jni", "resolve"],
        }
    }

    pub(crate) fn level(self) -> &'static str {
        if self == Topic::JniResolve { "debug" } else { "info" }
    }
}

#[derive(Debug)]
pub struct Logs {
    /// Writes all that the VM has to say on standard output and standard error.
    pub console: fn(Stream, &str),
    /// Standard output, standard error, then files.
    pub(crate) outputs: Vec<Output>,
    started: Instant,
}

#[derive(Debug)]
pub(crate) struct Output {
    pub name: String,
    pub topics: Vec<Topic>,
    /// By their short names.
    pub decorators: Vec<&'static str>,
    pub file: Option<Mutex<LogFile>>,
}

impl Output {
    pub fn new(name: &str, file: Option<LogFile>) -> Output {
        Output { name: name.into(), topics: Vec::new(), decorators: Vec::new(), file: file.map(Mutex::new) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Output,
    Error,
}

impl Stream {
    /// A closed pipe is the reader's choice, and no reason to stop the program.
    pub fn write(self, text: &str) {
        _ = match self {
            Stream::Output => io::stdout().write_all(text.as_bytes()),
            Stream::Error => io::stderr().write_all(text.as_bytes()),
        };
    }
}

impl Default for Logs {
    fn default() -> Logs {
        Logs {
            outputs: vec![Output::new("stdout", None), Output::new("stderr", None)],
            started: Instant::now(),
            console: Stream::write,
        }
    }
}

impl Logs {
    pub fn wants(&self, topic: Topic) -> bool {
        self.outputs.iter().any(|output| output.topics.contains(&topic))
    }

    /// Writes a decorated line to each output of the topic. A log that cannot be written does not stop the program.
    pub fn write(&self, topic: Topic, message: impl Display) {
        for output in self.outputs.iter().filter(|output| output.topics.contains(&topic)) {
            let prefix: String =
                output.decorators.iter().map(|name| format!("[{}]", self.decoration(name, topic))).collect();
            let line = format!("{prefix}{}{message}\n", if prefix.is_empty() { "" } else { " " });
            match &output.file {
                Some(file) => _ = file.lock().map(|mut file| file.write(&line)),
                None => (self.console)(if output.name == "stdout" { Stream::Output } else { Stream::Error }, &line),
            }
        }
    }

    fn decoration(&self, decorator: &str, topic: Topic) -> String {
        let uptime = self.started.elapsed();
        match decorator {
            "t" | "utc" => format!("{}.{:03}+0000", timestamp(now(), 'T', ':'), now().subsec_millis()),
            "u" => format!("{:.3}s", uptime.as_secs_f64()),
            "tm" => format!("{}ms", now().as_millis()),
            "um" => format!("{}ms", uptime.as_millis()),
            "tn" => format!("{}ns", vibe_os::monotonic_nanos()),
            "un" => format!("{}ns", uptime.as_nanos()),
            "hn" => vibe_os::host_name(),
            "p" => std::process::id().to_string(),
            "ti" => vibe_os::thread_id().to_string(),
            "l" => topic.level().into(),
            _ => topic.tags().join(","),
        }
    }
}

/// A file that is appended to, and moved aside to `NAME.0`, `NAME.1` and so on whenever it is full.
#[derive(Debug)]
pub(crate) struct LogFile {
    path: String,
    file: File,
    /// How many full files are kept, and how big they get. If either is 0, the file just grows.
    count: u64,
    bytes: u64,
}

impl LogFile {
    pub fn open(pattern: &str, count: u64, bytes: u64) -> io::Result<LogFile> {
        let path = (pattern.replace("%p", &std::process::id().to_string()))
            .replace("%t", &timestamp(now(), '_', '-'))
            .replace("%hn", &vibe_os::host_name());
        Ok(LogFile { file: append_to(&path)?, path, count, bytes })
    }

    fn write(&mut self, line: &str) -> io::Result<()> {
        self.file.write_all(line.as_bytes())?;
        if self.count > 0 && self.bytes > 0 && self.file.metadata()?.len() >= self.bytes {
            let archives = (0..self.count).map(|number| format!("{}.{number}", self.path));
            let oldest = archives.min_by_key(|path| std::fs::metadata(path).and_then(|file| file.modified()).ok());
            std::fs::rename(&self.path, oldest.unwrap_or_default())?;
            self.file = append_to(&self.path)?;
        }
        Ok(())
    }
}

fn append_to(path: &str) -> io::Result<File> {
    File::options().append(true).create(true).open(path)
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// The date and time in UTC, to the second.
fn timestamp(since_epoch: Duration, between: char, colon: char) -> String {
    let [year, month, day, hour, minute, second] = vibe_os::calendar_time(since_epoch.as_secs());
    format!("{year}-{month:02}-{day:02}{between}{hour:02}{colon}{minute:02}{colon}{second:02}")
}
