//! The table of methods.

use std::sync::Arc;

use serde_json::{Value, json};
use tellin::{ApplyOptions, Call, CancelToken, Outcome, Sandbox};
use tellin_syntax::template;

use crate::door::Subject;
use crate::{Answer, Door, Fault, Hooks, Object, Params, files, json, options, tool};

/// The methods after which a state file is not saved: they change nothing, or see to the file themselves.
const UNSAVED: &str = "check cwd env.get files.list files.stat fork shell.history.list snapshot.create \
    persistence.export persistence.save persistence.clear changes.diff plugins.list tool.describe";

impl Door {
    pub(crate) fn dispatch(
        &self,
        subject: &mut Subject,
        method: &str,
        params: Params,
        hooks: Hooks,
        token: CancelToken,
    ) -> Result<Answer, Fault> {
        let answer = match method {
            "run" | "plugins.call" | "replay.next" => self.run(subject, method, params, hooks, token),
            _ if method.starts_with("files.") => files::call(subject.sandbox(), method, params, hooks.data),
            _ if method.starts_with("changes.") => self.review(subject.sandbox(), method, params),
            _ => self.other(subject.sandbox(), method, params, hooks),
        };
        if self.saves_changes && !UNSAVED.split(' ').any(|name| name == method) {
            subject.sandbox().save_state()?;
        }
        answer
    }

    /// The call that `run` and `check` describe.
    fn read_call(&self, params: &mut Params) -> Result<Call, Fault> {
        let dialect = params.text("dialect")?.map_or(Ok(self.setup.dialect), |name| options::dialect(&name))?;
        let script = match params.group("template")? {
            Some(template) => fill(template, dialect == tellin::Dialect::Zsh)?,
            None => params.required("command")?,
        };

        let mut call = Call::new(script).dialect(dialect);
        call = params.texts("args")?.into_iter().flatten().fold(call, Call::arg);
        call = params.texts("options")?.iter().flatten().fold(call, |call, name| call.option(name));
        read_settings(call, params)
    }

    fn read_plugin_call(&self, params: &mut Params) -> Result<Call, Fault> {
        let (tool, input) = (params.required("tool")?, params.take("input").unwrap_or_else(|| json!({})));
        let plugin = self.setup.plugin_with(&tool);
        let plugin = plugin.ok_or_else(|| Fault::new("ENOENT", format!("no plugin has a tool {tool:?}")))?;
        read_settings(plugin.call(&tool, &input.to_string())?, params)
    }

    fn run(
        &self,
        subject: &mut Subject,
        method: &str,
        mut params: Params,
        hooks: Hooks,
        token: CancelToken,
    ) -> Result<Answer, Fault> {
        let mut call = match (method, &mut *subject) {
            ("run", _) => self.read_call(&mut params)?,
            ("plugins.call", _) => self.read_plugin_call(&mut params)?,
            (_, Subject::Live(_)) => return Err(Fault::invalid("this sandbox was not opened with `replay`")),
            (_, Subject::Replayed(replay)) => match replay.next_call()? {
                Some(call) => call,
                None => return Ok(Answer::default()),
            },
        };
        let model_limit = params.number("forModel")?;
        params.finish()?;
        call = hooks.data.into_iter().fold(call.cancel_token(token), Call::stdin);
        call = hooks.on_output.into_iter().fold(call, Call::on_output);
        call = hooks.cancel_when.into_iter().fold(call, Call::cancel_when);
        let outcome = match subject {
            Subject::Live(sandbox) => sandbox.run_with(call),
            Subject::Replayed(replay) => replay.run(call),
        }?;
        let mut value = json::outcome_without_streams(&outcome);
        if let Some(limit) = model_limit {
            let (text, is_cut) = tool::report(&outcome, limit.try_into().unwrap_or(usize::MAX));
            value["forModel"] = json!({"text": text, "isCut": is_cut});
        }
        let Outcome { stdout, stderr, .. } = outcome;
        Ok(Answer { value, blocks: vec![stdout, stderr], object: None })
    }

    fn review(&self, sandbox: &mut Sandbox, method: &str, mut params: Params) -> Result<Answer, Fault> {
        let paths = params.texts("paths")?;
        match method {
            "changes.diff" => {
                params.finish()?;
                let diff = match paths {
                    Some(paths) => sandbox.diff_paths(paths),
                    None => sandbox.diff(),
                }?;
                let entries = Value::from_iter(diff.entries.iter().map(json::diff_entry));
                let mut value = json!({"entries": entries, "stat": diff.stat(false), "text": diff.render(false)});
                let blocks =
                    Vec::from_iter(diff.patch().map_err(|error| value["patchError"] = error.to_string().into()));
                Ok(Answer { value, blocks, object: None })
            }
            "changes.apply" => {
                let mut options = paths.into_iter().fold(ApplyOptions::new(), ApplyOptions::paths);
                options = options.dry_run(params.switch("dryRun")?).force(params.switch("force")?);
                options = options.allow_hooks(params.switch("allowHooks")?);
                params.finish()?;
                let applied = match self.saves_changes {
                    true => sandbox.apply_with_checkpoint(&options, |sandbox| sandbox.save_state()),
                    false => sandbox.apply_with(&options),
                }?;
                Ok(json!({"ok": true, "entries": Value::from_iter(applied.changes.iter().map(json::change))}).into())
            }
            "changes.discard" => {
                params.finish()?;
                done(match paths {
                    Some(paths) => sandbox.discard_paths(paths),
                    None => sandbox.discard(),
                })
            }
            _ => Err(unknown(method)),
        }
    }

    fn other(&self, sandbox: &mut Sandbox, method: &str, mut params: Params, hooks: Hooks) -> Result<Answer, Fault> {
        let call = (method == "check").then(|| self.read_call(&mut params)).transpose()?;
        let name = method.starts_with("env.").then(|| params.required("name")).transpose()?.unwrap_or_default();
        let value = (method == "env.set").then(|| params.required("value")).transpose()?.unwrap_or_default();
        let takes_path = matches!(method, "persistence.export" | "persistence.import");
        let path = takes_path.then(|| params.text("hostPath")).transpose()?.flatten();
        params.finish()?;
        let holding = |object| Ok(Answer { object: Some(object), ..Answer::default() });
        match (method, call, path, hooks) {
            (_, Some(call), ..) => Ok(json::check(&sandbox.check(&call)?).into()),
            ("cwd", ..) => Ok(json!({"path": json::text(&sandbox.cwd()?)}).into()),
            ("env.get", ..) => Ok(json!({"value": sandbox.env(&name).as_deref().map(json::text)}).into()),
            ("env.set", ..) => done(sandbox.set_env(&name, value)),
            ("env.unset", ..) => done(Ok(())).inspect(|_| sandbox.remove_env(&name)),
            ("shell.history.list", ..) => {
                Ok(json!({"entries": Value::from_iter(sandbox.history().iter().map(json::history_entry))}).into())
            }
            ("shell.history.clear", ..) => done(Ok(())).inspect(|_| sandbox.clear_history()),
            ("snapshot.create", ..) => holding(Object::Snapshot(Arc::new(sandbox.snapshot()))),
            ("snapshot.restore", .., Hooks { object: Some(Object::Snapshot(snapshot)), .. }) => {
                done(sandbox.restore(&snapshot))
            }
            ("fork", ..) => {
                holding(Object::Door(Door::around(Subject::Live(Box::new(sandbox.fork())), false, self.setup.clone())))
            }
            ("persistence.export", _, Some(path), _) => done(sandbox.export_state_to_file(path)),
            ("persistence.export", ..) => Ok(sandbox.export_state()?.into()),
            ("persistence.import", _, Some(path), _) => done(sandbox.import_state_from(std::fs::File::open(path)?)),
            ("persistence.import", .., Hooks { data: Some(state), .. }) => done(sandbox.import_state(state)),
            ("persistence.save", ..) => done(sandbox.save_state()),
            ("persistence.load", ..) => Ok(json!({"loaded": sandbox.load_state()?}).into()),
            ("persistence.clear", ..) => done(sandbox.clear_persisted_state()),
            ("plugins.list", ..) => {
                Ok(json!({"tools": Value::from_iter(self.setup.plugins.iter().flat_map(json::plugin_tools))}).into())
            }
            ("tool.describe", ..) => Ok(tool::describe(sandbox, &self.setup)?.into()),
            ("snapshot.restore", ..) => Err(Fault::invalid("a snapshot is required")),
            ("persistence.import", ..) => Err(Fault::invalid("data is required")),
            _ => Err(unknown(method)),
        }
    }
}

/// What a script and a plugin's tool can both be given.
fn read_settings(mut call: Call, params: &mut Params) -> Result<Call, Fault> {
    call = params.pairs("env")?.into_iter().fold(call, |call, (name, value)| call.env(&name, value));
    call = params.text("cwd")?.into_iter().fold(call, Call::cwd);
    call = params.milliseconds("timeoutMs")?.into_iter().fold(call, Call::timeout);
    Ok(if params.switch("atomic")? { call.atomic() } else { call })
}

pub(crate) fn done(result: Result<(), tellin::Error>) -> Result<Answer, Fault> {
    Ok(result.map(|()| json!({"ok": true}).into())?)
}

pub(crate) fn unknown(method: &str) -> Fault {
    Fault::new(Fault::NO_METHOD, format!("there is no method {method:?}"))
}

/// `{texts, values}`, where a value is a string or a list of them.
fn fill(mut given: Params, is_zsh: bool) -> Result<String, Fault> {
    let value = |value: Value| match value {
        Value::String(word) => Some(template::Value::Word(word)),
        words => serde_json::from_value(words).ok().map(template::Value::Words),
    };
    let values: Option<Vec<_>> = match given.take("values") {
        Some(Value::Array(values)) => values.into_iter().map(value).collect(),
        _ => None,
    };
    let values = values.ok_or_else(|| Fault::invalid("values must be strings, and lists of them"))?;
    let texts = given.texts("texts")?.unwrap_or_default();
    given.finish()?;
    template::fill(&texts, &values, is_zsh).map_err(Fault::invalid)
}
