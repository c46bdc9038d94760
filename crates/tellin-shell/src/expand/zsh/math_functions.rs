//! The functions of `zsh/mathfunc`, and those that `functions -M` makes of shell functions.

use tellin_kernel::memory::Counted;

use super::Number;
use crate::interrupt::Run;
use crate::machine::Shell;
use crate::value::{Value, decimal};
use crate::variables::Slot;

type OfOne = fn(f64) -> f64;
type OfTwo = fn(f64, f64) -> f64;

const OF_ONE: [(&str, OfOne); 34] = [
    ("acos", libm::acos),
    ("acosh", libm::acosh),
    ("asin", libm::asin),
    ("asinh", libm::asinh),
    ("atan", libm::atan),
    ("atanh", libm::atanh),
    ("cbrt", libm::cbrt),
    ("ceil", libm::ceil),
    ("cos", libm::cos),
    ("cosh", libm::cosh),
    ("erf", libm::erf),
    ("erfc", libm::erfc),
    ("exp", f64::exp),
    ("expm1", libm::expm1),
    ("fabs", libm::fabs),
    ("float", |x| x),
    ("floor", libm::floor),
    ("gamma", libm::tgamma),
    ("j0", libm::j0),
    ("j1", libm::j1),
    ("lgamma", libm::lgamma),
    ("log", f64::ln),
    ("log10", libm::log10),
    ("log1p", libm::log1p),
    ("log2", f64::log2),
    ("logb", |x| if x == 0.0 { f64::NEG_INFINITY } else { libm::ilogb(x).into() }),
    ("rint", libm::rint),
    ("sin", libm::sin),
    ("sinh", libm::sinh),
    ("sqrt", libm::sqrt),
    ("tan", libm::tan),
    ("tanh", libm::tanh),
    ("y0", libm::y0),
    ("y1", libm::y1),
];

const OF_TWO: [(&str, OfTwo); 9] = [
    ("atan", libm::atan2),
    ("copysign", libm::copysign),
    ("fmod", libm::fmod),
    ("hypot", libm::hypot),
    ("jn", |n, x| libm::jn(n as i32, x)),
    ("ldexp", |x, n| libm::ldexp(x, n as i32)),
    ("nextafter", libm::nextafter),
    ("scalb", |x, n| libm::ldexp(x, n as i32)),
    ("yn", |n, x| libm::yn(n as i32, x)),
];

/// A Bessel function takes a step for each order, and cannot be interrupted.
const MOST_ORDER: i32 = 1 << 20;

impl Shell<'_> {
    pub(super) fn call_math_function(&mut self, name: &Value, arguments: &[Number]) -> Run<Number> {
        if let Some(definition) = self.table(Slot::ZSH_MATH).and_then(|table| table.get(name)).cloned() {
            return self.call_defined(name, &definition, arguments);
        }
        let of_one = OF_ONE.iter().find(|each| name == each.0).map(|each| each.1);
        let of_two = OF_TWO.iter().find(|each| name == each.0).map(|each| each.1);
        let is_known = of_one.is_some()
            || of_two.is_some()
            || matches!(&**name, b"abs" | b"int" | b"ilogb" | b"rand48" | b"isinf" | b"isnan");
        Ok(match (&**name, arguments, of_one, of_two) {
            _ if !is_known || !self.has_module(b"zsh/mathfunc") => {
                return Err(self.math_error(text!("unknown function: ", name)));
            }
            (b"jn" | b"yn", [order, _], ..) if order.float().abs() > MOST_ORDER.into() => {
                return Err(self.math_error(text!(name, ": the order is too large")));
            }
            (b"abs", [Number::Integer(integer)], ..) => Number::Integer(integer.wrapping_abs()),
            (b"abs", [Number::Float(float)], ..) => Number::Float(float.abs()),
            (b"int", [number], ..) => Number::Integer(number.integer()),
            (b"ilogb", [number], ..) => Number::Integer(libm::ilogb(number.float()).into()),
            (b"isinf", [number], ..) => Number::Integer(number.float().is_infinite().into()),
            (b"isnan", [number], ..) => Number::Integer(number.float().is_nan().into()),
            (b"rand48", [], ..) => {
                let mut bytes = [0; 8];
                self.process.random_bytes(&mut bytes)?;
                Number::Float((u64::from_le_bytes(bytes) >> 16) as f64 / (1u64 << 48) as f64)
            }
            (b"rand48", [_], ..) => {
                self.unsupported("rand48 with a seed");
                return Err(crate::interrupt::Interrupt::Arithmetic);
            }
            (_, [only], Some(function), _) => Number::Float(function(only.float())),
            (_, [first, second], _, Some(function)) => Number::Float(function(first.float(), second.float())),
            _ => return Err(self.math_error(text!("wrong number of arguments: ", name))),
        })
    }

    /// `definition` is the least and the most arguments, and the shell function. The result is that of the last
    /// expression that the function evaluated.
    fn call_defined(&mut self, name: &Value, definition: &[u8], arguments: &[Number]) -> Run<Number> {
        let mut fields = definition.splitn(3, |&byte| byte == b' ');
        let [least, most] = [(); 2].map(|()| fields.next().and_then(decimal).unwrap_or(0));
        let (count, function) = (arguments.len() as i64, Value::new(fields.next().unwrap_or_default()));
        if count < least || (most >= 0 && count > most) {
            return Err(self.math_error(text!("wrong number of arguments: ", name)));
        }
        if self.definitions.function(&function).is_none() {
            return Err(self.math_error(text!("no such function: ", function)));
        }
        let words = Counted::collect(arguments.iter().map(|&number| self.number_text(number, None)))?;
        let radix = self.stacks.radix;
        self.call_function(&function, &words)?;
        self.stacks.radix = radix;
        Ok(self.stacks.last_number.unwrap_or(Number::Integer(0)))
    }
}
