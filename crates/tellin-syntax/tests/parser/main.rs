//! Tests of the parser through its entry points. Messages and layouts are those of bash 5.2.15.

mod braces;
mod grammar;
mod input;
mod limits;
mod words;

use tellin_syntax::tree::{Bytes, Command, List};
use tellin_syntax::{Context, Error, Options, Parser, print};

fn bytes(text: &str) -> Bytes {
    Bytes::copy_from_slice(text.as_bytes())
}

fn string(text: &[u8]) -> String {
    String::from_utf8(text.to_vec()).unwrap()
}

fn parse_with(source: &str, options: Options, context: &mut dyn Context) -> Result<Vec<List>, Error> {
    let mut parser = Parser::new(bytes(source), 1);
    std::iter::from_fn(|| parser.next_command(options, context).transpose()).collect()
}

fn parse(source: &str) -> Result<Vec<List>, Error> {
    parse_with(source, Options::default(), &mut ())
}

fn first_command(source: &str) -> Command {
    parse(source).unwrap().remove(0).items.remove(0).first.stages.remove(0)
}

/// Every item, printed, with `; ` between.
fn printed(lists: &[List]) -> String {
    let items: Vec<_> = lists.iter().flat_map(|list| &list.items).map(|item| string(&print::item(item))).collect();
    items.join("; ")
}
