//! Tests of tellin-text. Many are differential: seeded inputs go to our code and to the real programs.

mod condition;
mod mode;
mod options;
mod pattern;
mod printf;
mod quote;
mod real;
mod regex;
mod time;
