//! The tools that a model gets. What they return is bounded, and their paths have only a script's rights.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tellin_door::tool::{OUTPUT_LIMIT, bounded};
use tellin_door::{Answer, Door, Fault, Hooks, Object, Params};

const MOST_SNAPSHOTS: usize = 32;
const MOST_ENTRIES: usize = 100;
const READ_LIMIT: usize = 50_000;
const OUTCOME: &[&str] =
    &["exitCode:integer", "stdout:string", "stderr:string", "truncated:object", "notices:objects", "changes:objects"];

pub(super) struct Toolbox {
    door: Arc<Door>,
    longest_run: Option<Duration>,
    /// The latest, with their numbers.
    snapshots: VecDeque<(u64, Object)>,
}

pub(super) struct Done {
    pub(super) text: String,
    pub(super) structured: Value,
    pub(super) is_error: bool,
}

fn done(text: impl Into<String>, structured: Value) -> Result<Done, Fault> {
    Ok(Done { text: text.into(), structured, is_error: false })
}

/// Each field is `name:type`, with a `?` if it may be absent, and then its description.
fn schema(fields: &[&str]) -> Value {
    let (mut properties, mut required) = (json!({}), Vec::new());
    for field in fields {
        let (head, description) = field.split_once(' ').unwrap_or((field, ""));
        let (name, kind) = head.split_once(':').unwrap_or((head, "string"));
        required.extend((!kind.ends_with('?')).then_some(name));
        properties[name] = match kind.trim_end_matches('?') {
            "strings" => json!({"type": "array", "items": {"type": "string"}}),
            "objects" => json!({"type": "array", "items": {"type": "object"}}),
            kind => json!({"type": kind}),
        };
        if !description.is_empty() {
            properties[name]["description"] = description.into();
        }
    }
    json!({"type": "object", "properties": properties, "required": required})
}

/// `hints` has `r` for read-only, `d` for destructive, `i` for idempotent and `o` for an open world.
fn tool(name: &str, hints: &str, description: &str, input: &[&str], output: &[&str]) -> Value {
    let [read_only, destructive, idempotent, open] = ['r', 'd', 'i', 'o'].map(|hint| hints.contains(hint));
    let annotations = json!({
        "readOnlyHint": read_only, "destructiveHint": destructive, "idempotentHint": idempotent, "openWorldHint": open,
    });
    let mut input = schema(input);
    input["additionalProperties"] = false.into();
    json!({"name": name, "description": description, "annotations": annotations, "inputSchema": input, "outputSchema": schema(output)})
}

/// Cuts a list, and notes beside it how many it had.
fn shorten(object: &mut Value, name: &str) {
    let Some(list) = object[name].as_array_mut().filter(|list| list.len() > MOST_ENTRIES) else { return };
    let count = list.len();
    list.truncate(MOST_ENTRIES);
    object[format!("{name}Total")] = count.into();
}

impl Toolbox {
    pub(super) fn new(door: Arc<Door>, longest_run: Option<Duration>) -> Toolbox {
        Toolbox { door, longest_run, snapshots: VecDeque::new() }
    }

    fn ask(&self, method: &str, params: Params) -> Result<Answer, Fault> {
        self.door.call(method, params, Hooks::default())
    }

    pub(super) fn list(&self, offers_apply: bool) -> Result<Value, Fault> {
        let described = self.ask("tool.describe", Params::default())?.value;
        let (path, paths) = ("path:string A path in the sandbox.", "paths:strings? Only these files or directories.");
        let mut tools = vec![
            tool(
                "run",
                if self.door.reaches_out() { "do" } else { "d" },
                described["description"].as_str().unwrap_or_default(),
                &[
                    "command:string The bash script.",
                    "stdin:string?",
                    "cwd:string? For this call only.",
                    "timeoutMs:number?",
                ],
                OUTCOME,
            ),
            tool(
                "read_file",
                "ri",
                "Read a text file, or a range of its lines.",
                &[path, "offset:integer? The first line, from 1.", "limit:integer? How many lines."],
                &["content:string", "totalLines:integer", "truncated:boolean", "nextOffset:integer?"],
            ),
            tool(
                "write_file",
                "di",
                "Create or replace a file, and its directories.",
                &[path, "content:string"],
                &["ok:boolean"],
            ),
            tool(
                "edit_file",
                "d",
                "Replace exact text in a file. It must occur once, unless `all` is set.",
                &[path, "old:string", "new:string", "all:boolean?"],
                &["ok:boolean", "replaced:integer"],
            ),
            tool(
                "diff",
                "ri",
                "Show how the mounted directories differ from the real ones.",
                &[paths],
                &["patch:string", "truncated:boolean", "entries:objects"],
            ),
            tool("snapshot", "", "Remember the sandbox's files and shell state, for `restore`.", &[], &["id:string"]),
            tool("restore", "di", "Go back to a snapshot.", &["id:string"], &["ok:boolean"]),
        ];
        let apply = "Write the changes to the real directories. Nothing undoes this.";
        tools.extend(
            offers_apply
                .then(|| tool("apply", "do", apply, &[paths, "dryRun:boolean?"], &["ok:boolean", "entries:objects"])),
        );
        for own in self.plugin_tools()? {
            if own["name"] == "apply" || tools.iter().any(|tool| tool["name"] == own["name"]) {
                return Err(Fault::invalid(format!("a plugin's tool cannot be named {}", own["name"])));
            }
            let has = |grants: &[&str]| {
                own["grants"].as_array().into_iter().flatten().any(|own| grants.iter().any(|grant| own == grant))
            };
            let hints = match (has(&["write"]), has(&["network", "run"])) {
                (_, true) => "do",
                (true, false) => "d",
                (false, false) => "r",
            };
            let text = |field| own[field].as_str().unwrap_or_default();
            tools.push(tool(text("name"), hints, text("description"), &[], OUTCOME));
            tools.last_mut().into_iter().for_each(|tool| tool["inputSchema"] = own["inputSchema"].clone());
        }
        Ok(tools.into())
    }

    fn plugin_tools(&self) -> Result<Vec<Value>, Fault> {
        Ok(serde_json::from_value(self.ask("plugins.list", Params::default())?.value["tools"].take())
            .unwrap_or_default())
    }

    pub(super) fn call(&mut self, name: &str, arguments: Value, hooks: Hooks) -> Result<Done, Fault> {
        let mut params = Params::default();
        if self.plugin_tools()?.iter().any(|tool| tool["name"] == name) {
            params.insert("tool", name);
            params.insert("input", arguments);
            return self.run("plugins.call", params, hooks);
        }
        let mut given = Params::new(arguments, "arguments")?;
        let passed_on: &[&str] = match name {
            "run" => &["command", "cwd", "timeoutMs"],
            "read_file" | "write_file" => &["path"],
            "edit_file" => &["path", "old", "new", "all"],
            "diff" => &["paths"],
            "apply" => &["paths", "dryRun"],
            _ => &[],
        };
        passed_on.iter().for_each(|key| given.take(key).into_iter().for_each(|value| params.insert(key, value)));
        if name.ends_with("_file") {
            params.insert("asScript", true);
        }
        match name {
            "run" => {
                let data = given.text("stdin")?.map(String::into_bytes);
                given.finish().and_then(|()| self.run("run", params, Hooks { data, ..hooks }))
            }
            "read_file" => {
                let (first, count) = (given.number("offset")?.unwrap_or(1).max(1), given.number("limit")?);
                given.finish()?;
                read(
                    &self.ask("files.read", params)?.blocks.concat(),
                    first as usize,
                    count.unwrap_or(u64::MAX) as usize,
                )
            }
            "write_file" => {
                let data = Some(given.required("content")?.into_bytes());
                given.finish()?;
                done("written", self.door.call("files.write", params, Hooks { data, ..Hooks::default() })?.value)
            }
            "restore" => {
                let id = given.required("id")?;
                given.finish()?;
                let snapshot = self.snapshots.iter().find(|snapshot| snapshot.0.to_string() == id);
                let missing =
                    || Fault::new("ENOENT", format!("there is no snapshot {id:?}; the last {MOST_SNAPSHOTS} are kept"));
                let hooks = Hooks { object: Some(snapshot.ok_or_else(missing)?.1.clone()), ..Hooks::default() };
                done("restored", self.door.call("snapshot.restore", params, hooks)?.value)
            }
            _ => given.finish().and_then(|()| self.call_plain(name, params)),
        }
    }

    fn call_plain(&mut self, name: &str, params: Params) -> Result<Done, Fault> {
        match name {
            "edit_file" => self
                .ask("files.edit", params)
                .and_then(|answer| done(format!("replaced {}", answer.value["replaced"]), answer.value)),
            "snapshot" => {
                let id = self.snapshots.back().map_or(1, |last| last.0 + 1);
                let snapshot = self.ask("snapshot.create", params)?.object;
                self.snapshots.extend(snapshot.map(|snapshot| (id, snapshot)));
                self.snapshots.drain(..self.snapshots.len().saturating_sub(MOST_SNAPSHOTS));
                done(format!("snapshot {id}"), json!({"id": id.to_string()}))
            }
            "diff" => {
                let mut diff = self.ask("changes.diff", params)?.value;
                let (patch, is_cut) = bounded(diff["text"].as_str().unwrap_or_default(), READ_LIMIT);
                let mut structured = json!({"patch": patch, "truncated": is_cut, "entries": diff["entries"].take()});
                shorten(&mut structured, "entries");
                done(if patch.is_empty() { "no changes".to_owned() } else { patch }, structured)
            }
            _ => {
                let mut applied = self.ask("changes.apply", params)?.value;
                shorten(&mut applied, "entries");
                done(applied.to_string(), applied)
            }
        }
    }

    fn run(&self, method: &str, mut params: Params, hooks: Hooks) -> Result<Done, Fault> {
        let asked = params.clone().milliseconds("timeoutMs")?;
        if let Some((_, most)) = asked.zip(self.longest_run).filter(|(asked, most)| asked > most) {
            return Err(Fault::invalid(format!("timeoutMs is at most {}", most.as_millis())));
        }
        params.insert("forModel", OUTPUT_LIMIT);
        let Answer { value: mut outcome, blocks, .. } = self.door.call(method, params, hooks)?;
        let report = outcome.as_object_mut().and_then(|outcome| outcome.remove("forModel")).unwrap_or_default();
        for (name, bytes) in ["stdout", "stderr"].into_iter().zip(&blocks) {
            let (text, is_cut) = bounded(&String::from_utf8_lossy(bytes), OUTPUT_LIMIT);
            outcome[name] = text.into();
            outcome["truncated"][name] = (is_cut || outcome["truncated"][name] == true).into();
        }
        shorten(&mut outcome, "changes");
        let (text, is_error) = (report["text"].as_str().unwrap_or_default().to_owned(), outcome["exitCode"] != 0);
        Ok(Done { text, structured: outcome, is_error })
    }
}

/// Whole lines, from line `first`, as far as they fit.
fn read(bytes: &[u8], first: usize, count: usize) -> Result<Done, Fault> {
    let not_text = || Fault::new("EILSEQ", "it is not UTF-8 text; use `run` with file, iconv or xxd");
    let text = str::from_utf8(bytes).ok().filter(|text| !text.contains('\0')).ok_or_else(not_text)?;
    let (total, mut content, mut next) = (text.split_inclusive('\n').count(), String::new(), first);
    let mut is_cut = false;
    for line in text.split_inclusive('\n').skip(first - 1).take(count) {
        is_cut = content.len() + line.len() > READ_LIMIT;
        if is_cut && !content.is_empty() {
            break;
        }
        content += &bounded(line, READ_LIMIT).0;
        next += 1;
        if is_cut {
            break;
        }
    }
    let mut structured = json!({"content": content, "totalLines": total, "truncated": is_cut});
    if next <= total {
        structured["nextOffset"] = next.into();
        content += &format!("[cut: the file has {total} lines; go on with offset {next}]");
    } else if first > total.max(1) {
        content = format!("[the file has only {total} lines]");
    }
    done(content, structured)
}
