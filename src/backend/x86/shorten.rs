//! Shortens the AVX2 instructions that read constants.
//!
//! A large kernel overflows the CPU's cache of decoded instructions, and then runs only as fast as it is decoded. An
//! address relative to the instruction pointer takes four bytes, and Zen 3 decodes just one instruction of more than
//! eight in a cycle. So a register follows the code through its constants, and one byte reaches those near it.

use iced_x86::{Code, Instruction, MemoryOperand, Register};

use super::registers::CURSOR;

/// How many reads ahead decide where the cursor goes.
const LOOKAHEAD: usize = 24;
/// So many reads that get shorter repay the instruction that moves the cursor.
const WORTH_MOVING: usize = 3;

/// Gives `emit` a run of instructions that is entered only at its start.
pub fn shorten(run: &[Instruction], mut emit: impl FnMut(&Instruction)) {
    let reads: Vec<i32> = run.iter().filter_map(constant_read).collect();
    let (mut ahead, mut cursor) = (&reads[..], Cursor(None));
    for mut instruction in run.iter().copied() {
        if let Some(offset) = constant_read(&instruction) {
            if let Some(place) = cursor.better_place(ahead) {
                cursor = Cursor(Some(place));
                let address = MemoryOperand::with_base_displ(Register::RIP, place.into());
                emit(&Instruction::with2(Code::Lea_r64_m, CURSOR, address).expect("these are the operands of LEA"));
            }
            if let Some(distance) = cursor.distance(offset) {
                instruction.set_memory_base(CURSOR);
                instruction.set_memory_displ_size(1);
                instruction.set_memory_displacement64(i64::from(distance) as u64);
            }
            ahead = &ahead[1..];
        }
        emit(&instruction);
    }
}

/// The offset of the constant that an instruction reads.
fn constant_read(instruction: &Instruction) -> Option<i32> {
    (instruction.memory_base() == Register::RIP).then(|| instruction.memory_displacement64() as i32)
}

/// The offset among the constants that [`CURSOR`] is known to point to.
#[derive(Clone, Copy)]
struct Cursor(Option<i32>);

impl Cursor {
    fn distance(self, offset: i32) -> Option<i8> {
        i8::try_from(offset - self.0?).ok()
    }

    /// Where to go for the first of `reads`, if that is out of reach and enough of the next would gain too.
    fn better_place(self, reads: &[i32]) -> Option<i32> {
        let reaches = |offset| self.distance(offset).is_some();
        if reaches(reads[0]) {
            return None;
        }
        let (mut low, mut high, mut gained, mut is_missed) = (reads[0], reads[0], 0, false);
        for &offset in reads.iter().take(LOOKAHEAD) {
            if high.max(offset) - low.min(offset) <= u8::MAX.into() {
                (low, high) = (low.min(offset), high.max(offset));
                gained += usize::from(!is_missed && !reaches(offset));
            } else {
                is_missed |= reaches(offset);
            }
        }
        (gained >= WORTH_MOVING).then_some((low + high + 1) / 2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Follows the shortened reads of some `offsets` as a CPU would. Gives what they read, and how many stayed long.
    fn follow(offsets: &[i32]) -> (Vec<i32>, usize) {
        let read = |&offset: &i32| {
            let address = MemoryOperand::with_base_displ(Register::RIP, offset.into());
            Instruction::with2(Code::VEX_Vmovups_ymm_ymmm256, Register::YMM0, address).unwrap()
        };
        let (mut cursor, mut reads, mut long) = (None, Vec::new(), 0);
        shorten(&offsets.iter().map(read).collect::<Vec<_>>(), |instruction| {
            let displacement = instruction.memory_displacement64() as i32;
            if instruction.code() == Code::Lea_r64_m {
                cursor = Some(displacement);
            } else if instruction.memory_base() == CURSOR {
                reads.push(cursor.unwrap() + i32::from(i8::try_from(displacement).unwrap()));
            } else {
                reads.push(displacement);
                long += 1;
            }
        });
        (reads, long)
    }

    #[test]
    fn every_read_keeps_its_constant() {
        let mut random = fastrand::Rng::with_seed(5);
        for words in [8, 64, 65, 200, 5000] {
            let offsets: Vec<_> = (0..1000).map(|_| 4 * random.i32(0..words)).collect();
            assert_eq!(follow(&offsets).0, offsets);
        }
    }

    #[test]
    fn neighbours_get_short_and_a_stray_read_does_not_move_the_cursor() {
        assert_eq!(follow(&[0, 224, 32, 4096, 64, 224]).1, 1);
    }
}
