//! The physical layout of a module (SPIR-V §2.3): a header, then instructions of whole words.

use std::fmt;
use std::ops::Range;

use spirv::Op;

use super::error::{Error, Result, bail, ensure, error};
use super::limits;

const HEADER_WORDS: usize = 5;
const NEWEST_MINOR_VERSION: u8 = 6;

/// The name of a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Id(pub u32);

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{}", self.0)
    }
}

/// A module's words in the host's byte order, known to divide into instructions with known opcodes.
#[derive(Clone, Debug, Default)]
pub(super) struct Binary {
    words: Vec<u32>,
}

impl Binary {
    /// Checks the header and the length of each instruction.
    pub fn new(words: &[u32]) -> Result<Self> {
        limits::check(words.len() as u64, limits::MODULE_WORDS, "the module's size in words")?;
        quadrille_runtime::memory::claim(words.len() * limits::BYTES_PER_WORD)?;
        let words = match words.first() {
            Some(&spirv::MAGIC_NUMBER) => words.to_vec(),
            Some(first) if first.swap_bytes() == spirv::MAGIC_NUMBER => words.iter().map(|w| w.swap_bytes()).collect(),
            _ => bail!(Malformed, "the module does not start with the magic number {:#010x}", spirv::MAGIC_NUMBER),
        };
        let [_, version, _, id_bound, _, ..] = words[..] else {
            bail!(Malformed, "the module ends inside its header");
        };
        let [_, major, minor, _] = version.to_be_bytes();
        if major != 1 || minor > NEWEST_MINOR_VERSION {
            bail!(Unsupported, "the version is {major}.{minor}; versions 1.0 to 1.{NEWEST_MINOR_VERSION} work");
        }
        limits::check(id_bound.into(), limits::ID_BOUND, "the bound on IDs")?;

        let mut offset = HEADER_WORDS;
        while let Some(&first) = words.get(offset) {
            let (length, opcode) = split(first);
            let op =
                Op::from_u32(opcode).ok_or_else(|| error!(Unsupported, "unknown opcode {opcode} at word {offset}"))?;
            if length == 0 {
                return Err(error!(Malformed, "its length is zero").at(op, offset));
            }
            if offset + length > words.len() {
                return Err(error!(Malformed, "the module ends inside it").at(op, offset));
            }
            offset += length;
        }
        Ok(Self { words })
    }

    pub fn words(&self) -> &[u32] {
        &self.words
    }

    /// The instruction that starts at `offset`.
    pub fn at(&self, offset: usize) -> Instruction<'_> {
        let (length, opcode) = split(self.words[offset]);
        let op = Op::from_u32(opcode).expect("every opcode was checked");
        Instruction { op, offset, operands: &self.words[offset + 1..offset + length] }
    }

    /// The instructions that start within `span`, whose start is an instruction's.
    pub fn within(&self, mut span: Range<usize>) -> impl Iterator<Item = Instruction<'_>> {
        std::iter::from_fn(move || {
            let instruction = (!span.is_empty()).then(|| self.at(span.start))?;
            span.start = instruction.end();
            Some(instruction)
        })
    }

    pub fn instructions(&self) -> impl Iterator<Item = Instruction<'_>> {
        self.within(HEADER_WORDS..self.words.len())
    }
}

/// The length and the opcode in an instruction's first word.
fn split(word: u32) -> (usize, u32) {
    ((word >> 16) as usize, word & 0xffff)
}

/// One instruction. Its accessors count operands from zero and report a missing one as an error.
#[derive(Clone, Copy, Debug)]
pub(super) struct Instruction<'a> {
    pub op: Op,
    /// Where it starts, in words from the start of the module.
    pub offset: usize,
    pub operands: &'a [u32],
}

impl<'a> Instruction<'a> {
    /// Where the next instruction starts.
    pub fn end(&self) -> usize {
        self.offset + 1 + self.operands.len()
    }

    /// Names this instruction in `error`.
    pub fn blame(&self, error: Error) -> Error {
        error.at(self.op, self.offset)
    }

    pub fn word(&self, index: usize) -> Result<u32> {
        self.operands.get(index).copied().ok_or_else(|| self.blame(error!(Malformed, "it has too few operands")))
    }

    pub fn id(&self, index: usize) -> Result<Id> {
        self.word(index).map(Id)
    }

    /// The operands from `index` on, if any.
    pub fn rest(&self, index: usize) -> &'a [u32] {
        self.operands.get(index..).unwrap_or_default()
    }

    /// The operands from `index` on, as IDs.
    pub fn ids(&self, index: usize) -> impl ExactSizeIterator<Item = Id> + use<'a> {
        self.rest(index).iter().copied().map(Id)
    }

    /// The same instruction without its first `count` operands.
    pub fn skip(&self, count: usize) -> Self {
        Self { operands: self.rest(count), ..*self }
    }

    /// An operand that is a member of the enumeration that `decode` reads.
    pub fn enumerant<T>(&self, index: usize, decode: fn(u32) -> Option<T>) -> Result<T> {
        let word = self.word(index)?;
        let name = || std::any::type_name::<T>().rsplit("::").next().unwrap_or_default();
        decode(word).ok_or_else(|| error!(Unsupported, "unknown {} {word}", name()))
    }

    /// A literal string, and the index of the operand after it.
    pub fn string(&self, index: usize) -> Result<(String, usize)> {
        let words = self.rest(index);
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
        ensure!(bytes.len() < 4 * words.len(), "a string has no end");
        Ok((String::from_utf8_lossy(&bytes).into_owned(), index + bytes.len() / 4 + 1))
    }
}
