//! The builtins for numbers, most of them the C library's.

use super::{Context, Table};
use crate::value::Operator;
use crate::{Error, Result, Value};

fn number(value: &Value) -> Result<f64> {
    value.number().ok_or_else(|| Error::about(value, "number required"))
}

macro_rules! unary {
    ($name:literal, $function:expr) => {
        ($name, 0, |_, input, _| Ok(Value::Number($function(number(&input)?))))
    };
}

macro_rules! binary {
    ($name:literal, $function:expr) => {
        ($name, 2, |_, _, arguments| Ok(Value::Number($function(number(&arguments[0])?, number(&arguments[1])?))))
    };
}

pub(super) const TABLE: Table = &[
    ("_negate", 0, negate),
    ("abs", 0, |context, input, _| {
        match Operator::Less.apply(input.clone(), &0.0.into(), context.process)?.is_true() {
            true => negate(context, input, &[]),
            false => Ok(input),
        }
    }),
    ("infinite", 0, |_, _, _| Ok(f64::INFINITY.into())),
    ("nan", 0, |_, _, _| Ok(f64::NAN.into())),
    ("isinfinite", 0, |_, input, _| Ok(input.number().is_some_and(f64::is_infinite).into())),
    ("isfinite", 0, |_, input, _| Ok(input.number().is_some_and(|number| !number.is_infinite()).into())),
    ("isnan", 0, |_, input, _| Ok(input.number().is_some_and(f64::is_nan).into())),
    ("isnormal", 0, |_, input, _| Ok(input.number().is_some_and(f64::is_normal).into())),
    unary!("floor", f64::floor),
    unary!("ceil", f64::ceil),
    unary!("round", f64::round),
    unary!("trunc", f64::trunc),
    unary!("rint", f64::round_ties_even),
    unary!("nearbyint", f64::round_ties_even),
    unary!("fabs", f64::abs),
    unary!("sqrt", f64::sqrt),
    unary!("cbrt", f64::cbrt),
    unary!("exp", f64::exp),
    unary!("exp2", f64::exp2),
    unary!("exp10", |power| 10f64.powf(power)),
    unary!("expm1", f64::exp_m1),
    unary!("log", f64::ln),
    unary!("log2", f64::log2),
    unary!("log10", f64::log10),
    unary!("log1p", f64::ln_1p),
    unary!("logb", binary_exponent),
    unary!("significand", |number| 2.0 * libm::frexp(number).0),
    unary!("sin", f64::sin),
    unary!("cos", f64::cos),
    unary!("tan", f64::tan),
    unary!("asin", f64::asin),
    unary!("acos", f64::acos),
    unary!("atan", f64::atan),
    unary!("sinh", f64::sinh),
    unary!("cosh", f64::cosh),
    unary!("tanh", f64::tanh),
    unary!("asinh", libm::asinh),
    unary!("acosh", libm::acosh),
    unary!("atanh", libm::atanh),
    unary!("erf", libm::erf),
    unary!("erfc", libm::erfc),
    unary!("gamma", libm::lgamma),
    unary!("lgamma", libm::lgamma),
    unary!("tgamma", libm::tgamma),
    unary!("j0", libm::j0),
    unary!("j1", libm::j1),
    unary!("y0", libm::y0),
    unary!("y1", libm::y1),
    binary!("pow", f64::powf),
    binary!("atan2", f64::atan2),
    binary!("hypot", f64::hypot),
    binary!("copysign", f64::copysign),
    binary!("fmin", f64::min),
    binary!("fmax", f64::max),
    binary!("fmod", libm::fmod),
    binary!("fdim", libm::fdim),
    binary!("drem", libm::remainder),
    binary!("remainder", libm::remainder),
    binary!("nextafter", libm::nextafter),
    binary!("nexttoward", libm::nextafter),
    binary!("ldexp", scale),
    binary!("scalbln", scale),
    binary!("scalb", |number, power: f64| if power == power.trunc() { scale(number, power) } else { f64::NAN }),
    ("jn", 2, |context, _, arguments| bessel(context, arguments, libm::jn)),
    ("yn", 2, |context, _, arguments| bessel(context, arguments, libm::yn)),
    ("fma", 3, |_, _, terms| Ok(number(&terms[0])?.mul_add(number(&terms[1])?, number(&terms[2])?).into())),
    ("frexp", 0, |_, input, _| pair(libm::frexp(number(&input)?))),
    ("modf", 0, |_, input, _| pair(libm::modf(number(&input)?))),
    ("lgamma_r", 0, |_, input, _| pair(libm::lgamma_r(number(&input)?))),
];

fn negate(context: &mut Context, input: Value, _: &[Value]) -> Result {
    context.process.tick(input.weight())?;
    match &input {
        Value::Number(number) => Ok((0.0 - number).into()),
        Value::Literal(literal) => Ok(literal.with_sign(literal.value.is_sign_positive())),
        _ => Err(Error::about(&input, "cannot be negated")),
    }
}

fn pair((first, second): (f64, impl Into<f64>)) -> Result {
    Value::array([first.into(), Value::Number(second.into())])
}

fn scale(number: f64, power: f64) -> f64 {
    libm::ldexp(number, power as i32)
}

fn binary_exponent(number: f64) -> f64 {
    if number == 0.0 || !number.is_finite() { number.abs().ln() } else { libm::ilogb(number).into() }
}

/// The work grows with the order, and cannot be interrupted.
fn bessel(context: &Context, arguments: &[Value], function: fn(i32, f64) -> f64) -> Result {
    let order = number(&arguments[0])?;
    if order.abs() > 1e6 {
        return Err(Error::Unsupported("a Bessel function of an order above a million"));
    }
    context.process.tick(order.abs() as usize)?;
    Ok(function(order as i32, number(&arguments[1])?).into())
}
