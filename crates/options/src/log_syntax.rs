//! The grammar of `-Xlog[:[SELECTIONS][:[OUTPUT][:[DECORATORS][:OUTPUT OPTIONS]]]]`.

use crate::log::{LogFile, Output};
use crate::table::size;
use crate::{Logs, Options, Parsed, Topic};

const TAGS: &str = include_str!("log_tags.txt");
const MAX_TAGS: usize = 5;
/// From the most talkative.
const LEVELS: [&str; 6] = ["trace", "debug", "info", "warning", "error", "off"];
/// Long and short names, in the order in which they are printed.
const DECORATORS: &str = "time:t utctime:utc uptime:u timemillis:tm uptimemillis:um timenanos:tn uptimenanos:un \
                          hostname:hn pid:p tid:ti level:l tags:tg";
const HELP: &str = "Usage: -Xlog[:[SELECTIONS][:[OUTPUT][:[DECORATORS][:OUTPUT OPTIONS]]]]\n\
    This VM logs the selections gc, class+load and jni+resolve=debug, and accepts HotSpot's others.\n\
    OUTPUT is stdout, stderr or file=NAME, and a file's options are filecount=N and filesize=SIZE.";

impl Options {
    /// Applies what follows `-Xlog`.
    pub(crate) fn configure_log(&mut self, tail: &str) -> Parsed {
        let invalid = format!("Invalid -Xlog option '-Xlog{tail}', see error log for details.");
        match tail {
            ":help" => {
                self.output.push(HELP.into());
                self.exit_after_output = true;
            }
            ":disable" => self.logs.outputs.iter_mut().for_each(|output| output.topics.clear()),
            ":async" | ":async:drop" | ":async:stall" => {}
            _ => {
                let parts = if tail.is_empty() { tail } else { tail.strip_prefix(':').ok_or(&invalid)? };
                let is_served = configure(&mut self.logs, parts);
                if !is_served.map_err(|cause| format!("[error][logging] {cause}\n{invalid}"))? {
                    self.warn("-Xlog selects something that this VM does not log; see -Xlog:help");
                }
            }
        }
        Ok(())
    }
}

/// Tells whether something is logged, unless nothing but warnings was asked for.
fn configure(logs: &mut Logs, parts: &str) -> Parsed<bool> {
    let mut in_quotes = false;
    let mut parts = parts.splitn(4, |letter| {
        in_quotes ^= letter == '"';
        letter == ':' && !in_quotes
    });
    let mut next = |default| parts.next().filter(|part| !part.is_empty()).unwrap_or(default);
    let selections = next("all").split(',').map(Selection::parse).collect::<Parsed<Vec<_>>>()?;
    let (name, decorators, options) = (next("stdout"), decorators(next("u,l,tg"))?, next(""));
    let output = output(logs, name, options)?;
    output.decorators = decorators;
    for selection in &selections {
        output.topics.retain(|&topic| !selection.covers(topic));
        output.topics.extend(Topic::ALL.into_iter().filter(|&topic| selection.enables(topic)));
    }
    let is_served = |selection: &Selection| Topic::ALL.into_iter().any(|topic| selection.enables(topic));
    Ok(selections.iter().any(is_served) || selections.iter().all(|selection| Some(selection.level) > rank("info")))
}

struct Selection<'a> {
    tags: Vec<&'a str>,
    /// Whether a message may have further tags.
    is_open: bool,
    level: usize,
}

impl Selection<'_> {
    fn parse(text: &str) -> Parsed<Selection<'_>> {
        let (tags, level) = text.split_once('=').unwrap_or((text, "info"));
        let level = rank(level).ok_or_else(|| format!("Invalid level '{level}' in log selection."))?;
        if tags.eq_ignore_ascii_case("all") {
            return Ok(Selection { tags: Vec::new(), is_open: true, level });
        }
        let (is_open, tags) = (tags.ends_with('*'), tags.strip_suffix('*').unwrap_or(tags));
        let known = |tag: &str| {
            let found = TAGS.split_ascii_whitespace().find(|known| known.eq_ignore_ascii_case(tag));
            found.ok_or_else(|| format!("Invalid tag '{tag}' in log selection."))
        };
        let tags = tags.split('+').map(known).collect::<Parsed<Vec<_>>>()?;
        if tags.len() > MAX_TAGS {
            return Err(format!("Too many tags in log selection '{text}' (can only have up to {MAX_TAGS} tags)."));
        }
        Ok(Selection { tags, is_open, level })
    }

    fn covers(&self, topic: Topic) -> bool {
        self.tags.iter().all(|tag| topic.tags().contains(tag))
            && (self.is_open || self.tags.len() == topic.tags().len())
    }

    fn enables(&self, topic: Topic) -> bool {
        self.covers(topic) && Some(self.level) <= rank(topic.level())
    }
}

fn rank(level: &str) -> Option<usize> {
    LEVELS.iter().position(|known| known.eq_ignore_ascii_case(level))
}

fn decorators(list: &str) -> Parsed<Vec<&'static str>> {
    let list = list.to_ascii_lowercase();
    let known = || DECORATORS.split(' ').filter_map(|names| names.split_once(':'));
    let names = |(long, short): (&str, &str), given: &str| given == long || given == short;
    match list.split(',').find(|given| !known().any(|decorator| names(decorator, given))) {
        Some(unknown) if list != "none" => Err(format!("Invalid decorator '{unknown}'.")),
        _ => {
            Ok(known().filter(|&known| list.split(',').any(|given| names(known, given))).map(|known| known.1).collect())
        }
    }
}

/// Finds an output, or opens it.
fn output<'a>(logs: &'a mut Logs, name: &str, options: &str) -> Parsed<&'a mut Output> {
    if let Some(index) = name.strip_prefix('#') {
        let output = index.parse().ok().and_then(|index: usize| logs.outputs.get_mut(index));
        return output.ok_or_else(|| format!("Invalid output index '{name}'"));
    }
    let path = match name.strip_prefix("file=") {
        None if name == "stdout" || name == "stderr" => None,
        None if name.contains('=') && !name.starts_with('"') => {
            return Err(format!("Unsupported log output type: {name}"));
        }
        path => Some(path.unwrap_or(name).trim_matches('"')),
    };
    let name = path.map_or(name.into(), |path| format!("file={path}"));
    let (mut count, mut bytes) = (5, 20 << 20);
    for option in options.split(',').filter(|option| !option.is_empty()) {
        match option.split_once('=').unwrap_or((option, "")) {
            ("foldmultilines", "true" | "false") => {}
            ("filecount", value) if path.is_some() => {
                let valid = value.parse().ok().filter(|&count| count <= 1000);
                count = valid.ok_or("Invalid option: filecount must be in range [0, 1000]")?;
            }
            ("filesize", value) if path.is_some() => {
                bytes = size(value).ok_or("Invalid option: filesize must be a size")?
            }
            (key, _) => return Err(format!("Invalid option '{key}' for log output ({name}).")),
        }
    }
    let index = logs.outputs.iter().position(|output| output.name == name).unwrap_or(logs.outputs.len());
    if let Some(path) = path.filter(|_| index == logs.outputs.len()) {
        let file =
            LogFile::open(path, count, bytes).map_err(|error| format!("Error opening log file '{path}': {error}"))?;
        logs.outputs.push(Output::new(&name, Some(file)));
    }
    Ok(&mut logs.outputs[index])
}
