//! The format strings of `debugPrintfEXT`: C's, with `vN` before a conversion for a vector of `N`.

use std::ffi::CString;

use crate::spirv::Printed;

/// The most digits of a width or a precision.
const MAX_DIGITS: usize = 2;
/// Room for the greatest double at the greatest precision.
const MAX_LENGTH: usize = 512;

/// What follows a `%`.
struct Conversion<'a> {
    /// The flags, width and precision.
    style: &'a str,
    count: usize,
    letter: char,
}

impl<'a> Conversion<'a> {
    /// Reads one from the start of `text`, and gives the rest.
    fn parse(text: &'a str) -> Option<(Self, &'a str)> {
        let numbers = text.trim_start_matches(['-', '+', ' ', '#', '0']);
        let rest = numbers.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let sizes: Vec<&str> = numbers[..numbers.len() - rest.len()].split('.').collect();
        if sizes.len() > 2 || sizes.iter().any(|digits| digits.len() > MAX_DIGITS) {
            return None;
        }
        let style = &text[..text.len() - rest.len()];
        let (count, rest) = match rest.as_bytes() {
            [b'v', count @ b'2'..=b'4', ..] => (usize::from(count - b'0'), &rest[2..]),
            _ => (1, rest),
        };
        // A number's own type gives its width, so the `l` of `%lu` adds nothing.
        let rest = rest.trim_start_matches('l');
        let letter = rest.chars().next().filter(|letter| "diouxXaAeEfFgG".contains(*letter))?;
        Some((Self { style, count, letter }, &rest[1..]))
    }

    /// Formats a number, converting it if it is of another kind than the letter asks for.
    fn apply(&self, kind: Printed, bits: u64) -> String {
        let (signed, unsigned, float) = match kind {
            Printed::Int(width) => {
                let signed = (bits << (64 - width)) as i64 >> (64 - width);
                (signed, bits, signed as f64)
            }
            Printed::Float => (f64::from_bits(bits) as i64, f64::from_bits(bits) as u64, f64::from_bits(bits)),
        };
        let length = if "diouxX".contains(self.letter) { "ll" } else { "" };
        let format = CString::new(format!("%{}{length}{}", self.style, self.letter)).expect("a style has no NUL");
        let mut buffer = [0u8; MAX_LENGTH];
        let (out, format) = (buffer.as_mut_ptr().cast(), format.as_ptr());
        // SAFETY: the format is one conversion, of the type that is passed, and the buffer has the stated size.
        let written = unsafe {
            match self.letter {
                'd' | 'i' => libc::snprintf(out, MAX_LENGTH, format, signed),
                'o' | 'u' | 'x' | 'X' => libc::snprintf(out, MAX_LENGTH, format, unsigned),
                _ => libc::snprintf(out, MAX_LENGTH, format, float),
            }
        };
        String::from_utf8_lossy(&buffer[..usize::try_from(written).unwrap_or(0).min(MAX_LENGTH - 1)]).into_owned()
    }
}

/// Fills in `format`. A conversion that is malformed, or has no number left, stays as it is written.
pub fn format(mut format: &str, mut numbers: impl ExactSizeIterator<Item = (Printed, u64)>) -> String {
    let mut text = String::new();
    while let Some((plain, rest)) = format.split_once('%') {
        text += plain;
        format = match Conversion::parse(rest).filter(|(conversion, _)| conversion.count <= numbers.len()) {
            Some((conversion, rest)) => {
                let parts = numbers.by_ref().take(conversion.count).map(|(kind, bits)| conversion.apply(kind, bits));
                text += &parts.collect::<Vec<_>>().join(", ");
                rest
            }
            None => {
                text.push('%');
                rest.strip_prefix('%').unwrap_or(rest)
            }
        };
    }
    text + format
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conversions_follow_c_and_bad_ones_stay() {
        let (minus_two, half) = ((Printed::Int(8), 0xfe), (Printed::Float, 0.5f64.to_bits()));
        let cases = [
            ("%d, %u, %#06lx", vec![minus_two; 3], "-2, 254, 0x00fe"),
            ("(%1.2v2f) %e", vec![half; 3], "(0.50, 0.50) 5.000000e-01"),
            ("100%% of %g", vec![minus_two], "100% of -2"),
            ("%s %n %999d %v3f %é %", vec![half; 2], "%s %n %999d %v3f %é %"),
        ];
        for (text, numbers, expected) in cases {
            assert_eq!(format(text, numbers.into_iter()), expected);
        }
    }
}
