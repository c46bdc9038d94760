//! The offline reference, where the pages of the commands, of the shell and of the manual meet.

use std::fmt::Write;

use tellin_commands::reference::{self, Page, Shelf};
use tellin_kernel::ProgramTable;

pub(crate) const PROGRAMS: ProgramTable = &reference::programs::<Shell>();

const DEPARTURES: &str = include_str!("../docs/departures.md");
const ILO: &str = include_str!("../docs/ilo.md");

/// The pages under `docs/`. A name may be a command's too only if that command's page holds all of this one.
const MANUAL: &[(&str, &str)] = &[
    ("agents", include_str!("../docs/agents.md")),
    ("audit", include_str!("../docs/audit.md")),
    ("check", include_str!("../docs/check.md")),
    ("command-line", include_str!("../docs/command-line.md")),
    ("commands", include_str!("../docs/commands.md")),
    ("daemon", include_str!("../docs/daemon.md")),
    ("departures", DEPARTURES),
    ("filesystem", include_str!("../docs/filesystem.md")),
    ("formats", include_str!("../docs/formats.md")),
    ("git-guide", include_str!("../docs/git-guide.md")),
    ("host-mode", include_str!("../docs/host-mode.md")),
    ("host-programs", include_str!("../docs/host-programs.md")),
    ("ilo", ILO),
    ("javascript", include_str!("../docs/javascript.md")),
    ("json-rpc", include_str!("../docs/json-rpc.md")),
    ("library", include_str!("../docs/library.md")),
    ("limits", include_str!("../docs/limits.md")),
    ("mcp", include_str!("../docs/mcp.md")),
    ("network", include_str!("../docs/network.md")),
    ("node-sdk", include_str!("../docs/node-sdk.md")),
    ("options", include_str!("../docs/options.md")),
    ("packages", include_str!("../docs/packages.md")),
    ("plugins", include_str!("../docs/plugins.md")),
    ("policy", include_str!("../docs/policy.md")),
    ("python-sdk", include_str!("../docs/python-sdk.md")),
    ("python-guide", include_str!("../docs/python-guide.md")),
    ("records", include_str!("../docs/records.md")),
    ("replay", include_str!("../docs/replay.md")),
    ("review", include_str!("../docs/review.md")),
    ("sandbox-utils", include_str!("../docs/sandbox-utils.md")),
    ("speed", include_str!("../docs/speed.md")),
    ("sqlite", include_str!("../docs/sqlite.md")),
    ("state", include_str!("../docs/state.md")),
    ("terminal", include_str!("../docs/terminal.md")),
    ("webassembly", include_str!("../docs/webassembly.md")),
    ("zsh", include_str!("../docs/zsh.md")),
];

struct Shell;

impl Shelf for Shell {
    fn pages() -> impl Iterator<Item = Page> {
        let notes = "  This is a builtin of the shell. It follows bash 5.2, and `man bash` lists the departures.\n";
        let builtins = tellin_shell::builtins().map(move |(name, usage, summary)| Page { name, usage, summary, notes });
        let others: [&[(&str, &str, &str, &str)]; _] = [
            #[cfg(feature = "git")]
            tellin_git::PAGES,
            #[cfg(feature = "ilo")]
            &[("ilo", tellin_ilo::USAGE, tellin_ilo::SUMMARY, ILO)],
            #[cfg(feature = "wasm")]
            tellin_wasm::PAGES,
        ];
        let builtins = builtins.chain(others.into_iter().flatten().map(|&(name, usage, summary, notes)| Page {
            name,
            usage,
            summary,
            notes,
        }));
        let each = tellin_shell::EACH_DECLARATIONS.iter();
        let each =
            each.map(|each| Page { name: each.name, usage: each.usage[0], summary: each.summary, notes: each.notes });
        builtins.chain(each).chain(tellin_shell::PROGRAMS.iter().map(|&(name, _)| Page {
            name,
            usage: "[OPTION]... [-c SCRIPT [NAME] | FILE] [ARGUMENT]...",
            summary: "Run a script in a new shell.",
            notes: DEPARTURES,
        }))
    }
}

/// The offline reference: the page of a command, a builtin or a topic of the manual, or with no topic an index of
/// them all. It is `None` for an unknown topic. Inside a sandbox, `man` prints the pages of commands and builtins.
///
/// ```
/// assert!(tellin::docs(Some("sort")).unwrap().contains("--reverse"));
/// assert!(tellin::docs(None).unwrap().contains("limits"));
/// assert_eq!(tellin::docs(Some("npm")), None);
/// ```
pub fn docs(topic: Option<&str>) -> Option<String> {
    let Some(topic) = topic else { return Some(index()) };
    let manual = MANUAL.iter().find(|page| page.0 == topic).map(|page| page.1.to_owned());
    manual.or_else(|| reference::page::<Shell>(topic.as_bytes()))
}

fn index() -> String {
    let title = |text: &'static str| text.lines().next().unwrap_or_default().trim_start_matches("# ");
    let manual = MANUAL.iter().map(|&(name, text)| (name, title(text))).collect();
    let mut text = "Each name is a topic, as in `tellin docs limits` or `tellin docs grep`.\n".to_owned();
    for (heading, lines) in [("Manual", manual), ("Commands and builtins", reference::index::<Shell>())] {
        _ = writeln!(text, "\n{heading}:");
        lines.iter().for_each(|(name, summary)| _ = writeln!(text, "  {name:12} {summary}"));
    }
    text
}
