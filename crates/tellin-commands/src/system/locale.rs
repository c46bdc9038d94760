use crate::frame::*;

pub const LOCALE: Command = Command {
    declaration: Declaration::new("locale", "Print the locale that the environment chooses.")
        .usage(&["[-a]", "charmap"])
        .options(&[
            option("-a, --all-locales", "list the locales that exist"),
            missing("-m, --charmaps"),
            missing("-c, --category-name"),
            missing("-k, --keyword-name"),
            missing("-v, --verbose"),
        ])
        .statuses(64, 1)
        .examples(&[example("locale charmap", "UTF-8\n")]),
    main,
};

const CATEGORIES: &str = "LC_CTYPE LC_NUMERIC LC_TIME LC_COLLATE LC_MONETARY LC_MESSAGES LC_PAPER LC_NAME LC_ADDRESS \
    LC_TELEPHONE LC_MEASUREMENT LC_IDENTIFICATION";

fn main(run: &mut Run) -> Result {
    let mut lists = false;
    let operands = run.options(|_, _| {
        lists = true;
        Ok(())
    })?;
    if lists {
        return Ok(run.output.write(b"C\nC.utf8\nPOSIX\n")?);
    } else if !operands.is_empty() {
        return operands.iter().try_for_each(|&keyword| match keyword {
            b"charmap" => Ok(run.output.write(if run.utf8 { b"UTF-8\n" } else { b"ANSI_X3.4-1968\n" })?),
            _ => Err(Error::unsupported([b"the keyword ", keyword].concat())),
        });
    }
    let environment = run.process.env();
    let variable = |name: &str| environment.get(name.as_bytes()).filter(|value| !value.is_empty());
    for name in ["LANG", "LANGUAGE"].into_iter().chain(CATEGORIES.split(' ')).chain(["LC_ALL"]) {
        run.output.line(name.as_bytes(), b'=')?;
        let is_implied = CATEGORIES.contains(name) && (variable("LC_ALL").is_some() || variable(name).is_none());
        let implied = [b"\"", variable("LC_ALL").or(variable("LANG")).unwrap_or(b"POSIX"), b"\""];
        run.output
            .line(&if is_implied { implied.concat() } else { variable(name).unwrap_or_default().to_vec() }, b'\n')?;
    }
    Ok(())
}
