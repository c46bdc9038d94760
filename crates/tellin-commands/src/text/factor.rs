use super::fields::is_blank;
use crate::frame::*;
use num_bigint::BigUint;
use num_integer::Integer;
use std::fmt::Display;
use tellin_kernel::Process;

pub const FACTOR: Command = Command {
    declaration: Declaration::new("factor", "Print the prime factors of each NUMBER, or of those on standard input.")
        .usage(&["[NUMBER]..."])
        .notes("A number may have up to 2000 digits.")
        .examples(&[example("factor 12", "12: 2 2 3\n")]),
    main,
};

const MOST_DIGITS: usize = 2000;
/// As witnesses these settle primality below 3e24, and beyond that no composite is known to fool them by chance.
const SMALL_PRIMES: [u8; 20] = [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61, 67, 71];

trait Number: Integer + Clone + Display + From<u8> {
    /// `self * other + added`, reduced.
    fn multiply(&self, other: &Self, added: u8, modulus: &Self) -> Self;
    /// The fuel for one product.
    fn cost(&self) -> usize;
}

impl Number for u64 {
    fn multiply(&self, other: &u64, added: u8, modulus: &u64) -> u64 {
        ((u128::from(*self) * u128::from(*other) + u128::from(added)) % u128::from(*modulus)) as u64
    }

    fn cost(&self) -> usize {
        1
    }
}

impl Number for BigUint {
    fn multiply(&self, other: &BigUint, added: u8, modulus: &BigUint) -> BigUint {
        (self * other + added) % modulus
    }

    fn cost(&self) -> usize {
        16 + (self.bits() as usize / 64).pow(2)
    }
}

/// The Miller-Rabin test, for a number with no small factor.
fn is_prime<N: Number>(number: &N, process: &Process) -> Result<bool> {
    let (below, two) = (number.clone() - N::one(), N::from(2));
    let (mut odd, mut halvings) = (below.clone(), 0);
    while odd.is_even() {
        (odd, halvings) = (odd.div_floor(&two), halvings + 1);
    }
    for witness in SMALL_PRIMES {
        let (mut power, mut base, mut exponent) = (N::one(), N::from(witness), odd.clone());
        while !exponent.is_zero() {
            process.tick(number.cost())?;
            if exponent.is_odd() {
                power = power.multiply(&base, 0, number);
            }
            (base, exponent) = (base.multiply(&base, 0, number), exponent.div_floor(&two));
        }
        let is_one = power.is_one();
        let mut squares =
            std::iter::successors(Some(power), |power| Some(power.multiply(power, 0, number))).take(halvings);
        if !is_one && !squares.any(|square| square == below) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// A proper divisor of a composite number, by Pollard's rho.
fn divisor<N: Number>(number: &N, process: &Process) -> Result<N> {
    for (added, batch) in (1..=255).cycle().zip([64, 1].into_iter().cycle()) {
        let step = |value: &N| value.multiply(value, added, number);
        let (mut slow, mut fast, mut common) = (N::from(2), N::from(2), N::one());
        while common.is_one() {
            process.tick(4 * batch * number.cost())?;
            for _ in 0..batch {
                (slow, fast) = (step(&slow), step(&step(&fast)));
                let gap = if slow > fast { slow.clone() - fast.clone() } else { fast.clone() - slow.clone() };
                common = common.multiply(&gap, 0, number);
            }
            common = common.gcd(number);
        }
        if common != *number {
            return Ok(common);
        }
    }
    unreachable!("the attempts never run out")
}

fn print_factors<N: Number>(run: &mut Run, number: N) -> Result {
    let (mut rest, mut factors) = (number.clone(), Vec::new());
    for small in [2].into_iter().chain((3..=255).step_by(2)).map(N::from) {
        while !rest.is_zero() && rest.is_multiple_of(&small) {
            rest = rest.div_floor(&small);
            factors.push(small.clone());
        }
    }
    let mut pending: Vec<N> = Vec::from_iter((rest > N::one()).then_some(rest));
    while let Some(part) = pending.pop() {
        if part < N::from(255) * N::from(255) || is_prime(&part, run.process)? {
            factors.push(part);
        } else {
            let divisor = divisor(&part, run.process)?;
            pending.extend([part.div_floor(&divisor), divisor]);
        }
    }
    factors.sort();
    write!(run.output, "{number}:")?;
    factors.iter().try_for_each(|factor| write!(run.output, " {factor}"))?;
    Ok(run.output.push(b'\n')?)
}

fn factor(run: &mut Run, text: &[u8]) -> Result {
    run.process.tick(64)?;
    let digits = &text[text.iter().take_while(|&&byte| byte == b' ').count()..];
    let digits = digits.strip_prefix(b"+").unwrap_or(digits);
    match tellin_text::leading_digits(digits, 10, usize::MAX) {
        (_, length) if length == 0 || length < digits.len() => {
            run.fail(format!("{} is not a valid positive integer", run.quote(text)));
            Ok(())
        }
        (_, length) if length > MOST_DIGITS => {
            Err(Error::unsupported(format!("numbers of more than {MOST_DIGITS} digits")))
        }
        (u64::MAX, _) => print_factors(run, BigUint::parse_bytes(digits, 10).unwrap_or_default()),
        (number, _) => print_factors(run, number),
    }
}

fn main(run: &mut Run) -> Result {
    let operands = run.operands()?;
    operands.iter().try_for_each(|text| factor(run, text))?;
    let mut input = run.open(b"-")?;
    while operands.is_empty()
        && let Some(block) = input.lines(b'\n')?
    {
        block.split(|&byte| is_blank(byte)).filter(|word| !word.is_empty()).try_for_each(|word| factor(run, word))?;
        run.output.flush()?;
    }
    Ok(())
}
