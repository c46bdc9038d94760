use super::copy::{Copier, Done, Method, Overwrite, Preserve, Settings};
use super::destination::{self, Destination};
use super::names;
use super::rm::Remover;
use crate::frame::*;

pub const MV: Command = Command {
    declaration: Declaration::new("mv", "Rename SOURCE to TARGET, or move each SOURCE into DIRECTORY.")
        .usage(&["[OPTION]... SOURCE TARGET", "[OPTION]... SOURCE... DIRECTORY", "[OPTION]... -t DIRECTORY SOURCE..."])
        .options(&[
            destination::BACKUP,
            option("-f, --force", "never ask"),
            option("-i, --interactive", "ask before overwriting"),
            option("-n, --no-clobber", "overwrite nothing"),
            option("--strip-trailing-slashes", "take slashes off the end of each source"),
            destination::SUFFIX,
            destination::DIRECTORY,
            destination::NO_DIRECTORY,
            option("-u, --update", "overwrite only what is older than its source"),
            option("-v, --verbose", "name each file"),
            missing("-Z, --context"),
        ])
        .examples(&[example("touch a && mv -v a b", "renamed 'a' -> 'b'\n")]),
    main,
};

fn main(run: &mut Run) -> Result {
    let mut settings =
        Settings { method: Method::Move, recursive: true, preserve: Preserve::ALL, ..Settings::default() };
    let (mut destination, mut strips) = (Destination::default(), false);
    let mut operands = run.options(|_, option| {
        match option.key {
            "--force" => settings.overwrite = Overwrite::Always,
            "--interactive" => settings.overwrite = Overwrite::Ask,
            "--no-clobber" => settings.overwrite = Overwrite::Never,
            "--strip-trailing-slashes" => strips = true,
            "--update" => settings.only_newer = true,
            "--verbose" => settings.verbose = true,
            _ => destination.read_option(option)?,
        }
        Ok(())
    })?;
    let target = destination.target(run, &mut operands)?;
    settings.choose_backups(run, &destination)?;
    let remover = Remover::of_trees(settings.verbose);
    let mut copier = Copier::new(settings, operands.len());
    for source in operands {
        let source = if strips { names::without_trailing_slashes(source) } else { source };
        if copier.copy(run, source, &target.path_for(source))? == Done::Copied {
            remover.remove(run, source)?;
        }
    }
    Ok(())
}
