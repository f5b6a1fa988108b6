//! Loads and stores.
//!
//! Lanes at scattered places are moved one by one, with their offsets in general registers: CPUs differ widely in how
//! slow their gather and scatter instructions are, and this moves up to four words for the price of one.

use std::ops::Range;

use iced_x86::Code::*;
use smallvec::SmallVec;

use super::{Selector, put};
use crate::backend::narrow::{
    Inst, Load, MAX_JOINT_GATHERS, Piece, QUAD, QUAD_SIZE, Reg, Store, WORD_SIZE, powers_of_two,
};
use crate::backend::x86::machine::{Address, Arg, Base, Modifier, Role, STAGED_OFFSETS, STAGED_ROWS, Step, Var};
use crate::backend::x86::opcodes::*;
use crate::backend::x86::registers::Size;
use crate::ir::Element;

impl Piece {
    /// Which of the pieces of its size it is.
    fn number(self) -> u8 {
        self.start / self.size
    }

    fn register(self) -> Size {
        Size::of_vector(self.size.into())
    }
}

/// Where a gather finds its lanes' offsets.
#[derive(Clone, Copy)]
enum Offsets {
    /// In the frame, with AVX-512.
    Staged(Address),
    /// In a register for each quad. On Zen 3 a gather from these takes 7 cycles, and one through the frame 16.
    Quads([Var; 2]),
}

/// One result of some joint gathers.
struct Row {
    address: Address,
    result: Var,
    /// Where each quad but the first is put together.
    spare: Var,
    /// Which lanes of each quad it holds.
    lanes: Range<usize>,
}

impl Selector<'_> {
    /// Selects one load, or several joint gathers.
    pub fn load(&mut self, regs: &[Reg], form: Load) {
        let reg = regs[0];
        let code = match form {
            Load::Gather { words, .. } => return self.gather(regs, words.into()),
            Load::Piece(piece) => return self.load_piece(reg, piece),
            Load::Scalar(Element::U8) => Movzx_r32_rm8,
            Load::Scalar(Element::U16) => Movzx_r32_rm16,
            Load::Scalar(Element::I32 | Element::F32) => Mov_r32_rm32,
            Load::Scalar(Element::I64) => Mov_r64_rm64,
            Load::Splat => BROADCAST.code(self.avx512),
            Load::Widened(Element::U8) => WIDEN_BYTES.code(self.avx512),
            Load::Widened(_) => WIDEN_HALVES.code(self.avx512),
        };
        put!(self, code, self.write(reg), self.address(reg));
    }

    fn load_piece(&mut self, reg: Reg, piece: Piece) {
        let (result, address) = (self.write(reg), self.address(reg));
        let (first, later) = match piece.register() {
            Size::Xmm => (LOAD_QUAD.code(self.avx512), INSERT_QUAD.code(self.avx512)),
            size if size == self.full() => (MOVE.code(self.avx512), INVALID),
            _ => (EVEX_Vmovups_ymm_k1z_ymmm256, EVEX_Vinserti64x4_zmm_k1z_zmm_ymmm256_imm8),
        };
        match self.program.nodes[reg].args.get(2) {
            Some(&earlier) => put!(self, later, result, self.read(earlier), address, piece.number()),
            None => put!(self, first, result.sized(piece.register()), address),
        }
    }

    /// Puts a vector of offsets in the frame, and gives the address of the first.
    fn stage_offsets(&mut self, offsets: Reg) -> Address {
        let staged = Address::new(Base::Frame, STAGED_OFFSETS);
        put!(self, STORE, staged, self.read(offsets));
        staged
    }

    /// Gets a vector of offsets ready to be read a lane at a time.
    fn open_offsets(&mut self, offsets: Reg) -> Offsets {
        if self.avx512 {
            return Offsets::Staged(self.stage_offsets(offsets));
        }
        let offsets = self.read(offsets);
        let quad = |start: usize| self.bring_down(offsets, Piece { start: start as u8, size: QUAD_SIZE as u8 });
        Offsets::Quads([0, QUAD_SIZE].map(quad))
    }

    /// Reads the offsets of `lane` and the next into one register.
    fn read_offsets(&mut self, into: Var, offsets: Offsets, lane: usize) {
        match (offsets, lane % QUAD) {
            (Offsets::Staged(staged), _) => put!(self, Mov_r64_rm64, into, staged.plus(lane * WORD_SIZE)),
            (Offsets::Quads(quads), 0) => put!(self, VEX_Vmovq_rm64_xmm, into, quads[lane / QUAD]),
            (Offsets::Quads(quads), _) => put!(self, VEX_Vpextrq_rm64_xmm_imm8, into, quads[lane / QUAD], 1u8),
        }
    }

    fn gather(&mut self, regs: &[Reg], words: usize) {
        let offsets = self.open_offsets(self.program.nodes[regs[0]].args[1]);
        let mut rows = SmallVec::<[Row; MAX_JOINT_GATHERS]>::new();
        for &reg in regs {
            let Inst::Load { form: Load::Gather { row, .. }, .. } = self.program.nodes[reg].inst else {
                unreachable!("only gathers are joint")
            };
            let (address, result) = (self.address_without_offset(reg).0, self.var(reg, Role::WriteEarly));
            let spare = match (words, rows.first()) {
                (QUAD, _) => result,
                (2, Some(first)) => first.spare,
                // A quad that takes two turns to fill keeps its register meanwhile.
                _ => self.temporary(Size::Xmm),
            };
            let count = QUAD / words;
            rows.push(Row { address, result, spare, lanes: usize::from(row) * count..usize::from(row + 1) * count });
        }
        let [offset, both] = [Size::Bits32, Size::Bits64].map(|size| self.temporary(size));
        // Fetching offsets is what limits this, so they come two at a time.
        for first in (0..self.program.lanes()).step_by(2) {
            let (quad, pair) = ((first / QUAD) as u8, [(first % QUAD, offset), (first % QUAD + 1, both)]);
            let wanted = |row: &Row| {
                pair.into_iter().filter({
                    let lanes = row.lanes.clone();
                    move |(lane, _)| lanes.contains(lane)
                })
            };
            if rows.iter().flat_map(wanted).next().is_none() {
                continue;
            }
            self.read_offsets(both, offsets, first);
            put!(self, Mov_r32_rm32, offset, both.sized(Size::Bits32));
            put!(self, Shr_rm64_imm8, both, 32);
            for row in &rows {
                for (lane, index) in wanted(row) {
                    let place = row.address.indexed(index, 1);
                    if words == QUAD && quad > 0 {
                        put!(self, INSERT_QUAD, row.result, row.result, place, quad);
                        continue;
                    }
                    let into = if quad == 0 { row.result.sized(Size::Xmm) } else { row.spare };
                    self.load_lane(into, words, (lane - row.lanes.start) as u8, place);
                    if quad > 0 && lane + 1 == row.lanes.end {
                        put!(self, INSERT_QUAD, row.result, row.result, into, quad);
                    }
                }
            }
        }
    }

    /// Loads the `words` of a lane into its place in a quad.
    fn load_lane(&mut self, into: Var, words: usize, lane: u8, place: Address) {
        match (words, lane) {
            (1, 0) => put!(self, LOAD_WORD, into, place),
            (1, _) => put!(self, INSERT_WORD, into, into, place, lane << 4),
            (QUAD, _) => put!(self, LOAD_QUAD, into, place),
            (_, 0) => put!(self, LOAD_PAIR, into, place),
            _ => put!(self, LOAD_HIGH_PAIR, into, into, place),
        }
    }

    pub fn store(&mut self, reg: Reg, form: Store) {
        let args = &self.program.nodes[reg].args[2..];
        match form {
            Store::Scalar(element) => {
                let (address, value) = (self.address(reg), self.read(args[0]));
                self.store_scalar(address, value, element.size() as usize);
            }
            Store::Piece(piece) => {
                let (address, vector) = (self.address(reg), self.read(args[0]));
                self.extract(address.into(), vector, piece);
            }
            Store::Masked(piece, element) => self.store_masked(reg, piece, element, args[0], args[1]),
            Store::Scatter { size } => self.scatter(reg, size.into(), args[0], &args[1..]),
        }
    }

    fn store_scalar(&mut self, address: Address, value: Var, bytes: usize) {
        let (code, size) = match bytes {
            1 => (Mov_rm8_r8, Size::Bits8),
            2 => (Mov_rm16_r16, Size::Bits16),
            4 => (Mov_rm32_r32, Size::Bits32),
            _ => (Mov_rm64_r64, Size::Bits64),
        };
        put!(self, code, address, value.sized(size));
    }

    /// Copies a piece of a vector to memory or to a register.
    fn extract(&mut self, to: Arg, vector: Var, piece: Piece) {
        let low = vector.sized(piece.register());
        match (usize::from(piece.size), piece.number()) {
            (4, _) => put!(self, STORE_WORD, to, low),
            (8, _) => put!(self, STORE_PAIR, to, low),
            (QUAD_SIZE, 0) => put!(self, STORE_QUAD, to, low),
            (QUAD_SIZE, number) => put!(self, EXTRACT_QUAD, to, vector, number),
            (size, _) if size == self.function.vector_size => put!(self, STORE, to, vector),
            (_, 0) => put!(self, EVEX_Vmovups_ymmm256_k1z_ymm, to, low),
            (_, number) => put!(self, EVEX_Vextracti64x4_ymmm256_k1z_zmm_imm8, to, vector, number),
        }
    }

    /// A register that starts with a piece of a vector.
    pub fn bring_down(&mut self, vector: Var, piece: Piece) -> Var {
        if piece.start == 0 {
            return vector.sized(piece.register());
        }
        let low = self.temporary(piece.register());
        self.extract(low.into(), vector, piece);
        low
    }

    fn store_masked(&mut self, reg: Reg, piece: Piece, element: Element, vector: Reg, mask: Reg) {
        let (address, vector, mut mask) = (self.address(reg), self.read(vector), self.read(mask));
        let vector = self.bring_down(vector, piece);
        if !self.avx512 {
            let code = if vector.size == Size::Xmm { VEX_Vpmaskmovd_m128_xmm_xmm } else { VEX_Vpmaskmovd_m256_ymm_ymm };
            return put!(self, code, address, self.bring_down(mask, piece), vector);
        }
        if piece.start > 0 {
            let whole = std::mem::replace(&mut mask, self.temporary(Size::Mask));
            put!(self, VEX_Kshiftrw_kr_kr_imm8, mask, whole, piece.start / WORD_SIZE as u8);
        }
        let codes = match element {
            Element::U8 => [EVEX_Vpmovdb_xmmm32_k1z_xmm, EVEX_Vpmovdb_xmmm64_k1z_ymm, EVEX_Vpmovdb_xmmm128_k1z_zmm],
            Element::U16 => [EVEX_Vpmovdw_xmmm64_k1z_xmm, EVEX_Vpmovdw_xmmm128_k1z_ymm, EVEX_Vpmovdw_ymmm256_k1z_zmm],
            _ => [STORE_QUAD.code(true), EVEX_Vmovups_ymmm256_k1z_ymm, STORE.code(true)],
        };
        put!(self, codes[(usize::from(piece.size) / QUAD_SIZE).ilog2() as usize], address, vector; Modifier::Merge(mask));
    }

    /// Puts rows in the frame with the lanes in order, and gives the address of the first lane.
    fn stage_rows(&mut self, rows: &[Reg]) -> Address {
        let staged = Address::new(Base::Frame, STAGED_ROWS);
        let piece_size = if rows.len() == 1 { self.function.vector_size } else { QUAD_SIZE };
        for (index, &row) in rows.iter().enumerate() {
            let row = self.read(row);
            for start in (0..self.function.vector_size).step_by(piece_size) {
                let to = staged.plus(start * rows.len() + index * piece_size);
                self.extract(to.into(), row, Piece { start: start as u8, size: piece_size as u8 });
            }
        }
        staged
    }

    fn scatter(&mut self, reg: Reg, size: usize, mask: Reg, rows: &[Reg]) {
        let (address, offsets) = self.address_without_offset(reg);
        let offsets = self.stage_offsets(offsets);
        let words = self.stage_rows(rows);
        let offset = self.temporary(Size::Bits32);
        let carrier = self.temporary(if size == QUAD_SIZE { Size::Xmm } else { Size::Bits64 });
        let copy = |this: &mut Self, from: Address| {
            let to = address.indexed(offset, 1);
            for (start, bytes) in powers_of_two(size) {
                if bytes == QUAD_SIZE {
                    put!(this, LOAD_QUAD, carrier, from);
                    put!(this, STORE_QUAD, to, carrier);
                } else {
                    let (code, size) =
                        if bytes == 8 { (Mov_r64_rm64, Size::Bits64) } else { (Mov_r32_rm32, Size::Bits32) };
                    put!(this, code, carrier.sized(size), from.plus(start));
                    this.store_scalar(to.plus(start), carrier, bytes);
                }
            }
        };
        if self.program.constant(mask).is_some_and(|bits| bits != 0) {
            for lane in 0..self.program.lanes() {
                put!(self, Mov_r32_rm32, offset, offsets.plus(lane * WORD_SIZE));
                copy(self, words.plus(lane * rows.len() * WORD_SIZE));
            }
            return;
        }
        let [remaining, lane] = [(); 2].map(|()| self.temporary(Size::Bits32));
        put!(self, self.mask_bits_code(), remaining, self.read(mask));
        put!(self, Test_rm32_r32, remaining, remaining);
        self.function.steps.push(Step::While);
        put!(self, Tzcnt_r32_rm32, lane, remaining);
        put!(self, Mov_r32_rm32, offset, offsets.indexed(lane, WORD_SIZE));
        if rows.len() > 1 {
            put!(self, Shl_rm32_imm8, lane, rows.len().ilog2() as u8);
        }
        copy(self, words.indexed(lane, WORD_SIZE));
        put!(self, VEX_Blsr_r32_rm32, remaining, remaining);
        self.function.steps.push(Step::Repeat);
    }
}
