//! `tellin daemon`.

use std::ffi::OsString;

use crate::client::{Client, UNEXPECTED, next_reply};
use crate::launcher::Launcher;
use crate::paths::Paths;
use crate::protocol::{Reply, Request, Status};
use crate::{Result, jobs, log, server};

const HELP: &str = "Look at or stop the daemon that --host shells share. They start it when they need it.

Usage: tellin daemon status    Describe it; the status is 1 if it is not running
       tellin daemon stop      End it; jobs run on
";

/// Does what `tellin daemon …` says. It gives the status and what to print, or else the status and a complaint.
pub fn control(arguments: &[OsString]) -> std::result::Result<(u8, String), (u8, String)> {
    let words = Vec::from_iter(arguments.iter().skip(2).map(|word| word.to_str().unwrap_or("?")));
    let action: fn(Client) -> Result<(u8, String)> = match words[..] {
        [.., "--help" | "-h"] => return Ok((0, HELP.to_owned())),
        ["status"] => status,
        ["stop"] => stop,
        // The two that only tellin itself starts.
        ["run"] => |client| server::run(client.paths, client.launcher).map(|()| (0, String::new())),
        ["supervise"] => |client| jobs::supervisor::run(&client.launcher).map(|()| (0, String::new())),
        _ => return Err((2, "usage: tellin daemon status | stop".to_owned())),
    };
    let client = Paths::from_environment().inspect(log::start);
    let client = client.and_then(|paths| Ok(Client { paths, launcher: Launcher::new(arguments)? }));
    client.and_then(action).map_err(|complaint| (1, complaint))
}

fn status(client: Client) -> Result<(u8, String)> {
    let reply = client.connect()?.map_or(Ok(None), |stream| client.ask(&stream, &Request::Status))?;
    let Some(reply) = reply else { return Ok((1, "not running\n".to_owned())) };
    let Reply::Status(Status { pid, release, seconds, shells, jobs }) = reply else { return Err(UNEXPECTED.into()) };
    let text = format!(
        "running\npid: {pid}\nrelease: {release}\nuptime: {seconds} s\nshells: {shells}\njobs: {jobs}\nsocket: {}\nlog: {}\n",
        client.paths.socket().display(),
        client.paths.log.display()
    );
    Ok((0, text))
}

fn stop(client: Client) -> Result<(u8, String)> {
    if let Some(stream) = client.connect()? {
        client.ask(&stream, &Request::Stop)?;
        // The connection closes as the process ends.
        next_reply(&stream)?;
    }
    Ok((0, String::new()))
}
