//! `tellin daemon`.

use crate::{Refusal, arguments, print};

pub(crate) fn run() -> Result<u8, Refusal> {
    match tellin_daemon::control(arguments()) {
        Ok((status, text)) => print(text).and(Ok(status)),
        Err((status, reason)) => Err(Refusal(status, format!("daemon: {reason}"))),
    }
}
