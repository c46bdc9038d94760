//! The network. Traffic goes only to servers that the tests start on loopback; the rules are tried on a stub.

mod compare;
mod rules;
mod secrets;
mod transfers;
