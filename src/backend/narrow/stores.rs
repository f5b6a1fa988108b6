//! Stores of a register's worth of lanes.

use super::builder::{Builder, MASK, TRUE, WORDS};
use super::loads::{Place, Places, lane_size, pieces};
use super::transpose::deal;
use super::{Inst, Load, Piece, QUAD, Reg, Regs, Store, WORD_SIZE};
use crate::backend::Backend;
use crate::ir::wide::{Pattern, Transfer};
use crate::ir::{Element, Op};

/// What the lanes of one register store, and where.
pub struct Part {
    pub places: Places,
    pub elements: Regs,
    pub mask: Option<Reg>,
}

impl Builder {
    /// Stores the parts in order.
    pub fn store(&mut self, transfer: Transfer, parts: &[Part]) {
        let size = lane_size(transfer);
        let masks: Regs = parts.iter().filter_map(|part| part.mask).collect();
        let each = |this: &mut Self, masked: bool| {
            parts.iter().for_each(|part| this.store_part(transfer, part, part.mask.filter(|_| masked)));
        };
        let contiguous = matches!(transfer.pattern, Pattern::Adjacent(_)) && size.is_power_of_two();
        if contiguous && !masks.is_empty() && !self.has_mask_registers() && !self.rewrites(transfer) {
            // A masked store is slow here, and most masks are full.
            let full = self.test(Inst::All, &masks);
            self.either(full, |this| each(this, false), |this| each(this, true));
        } else {
            each(self, true);
        }
    }

    /// Whether a masked store is better done by storing again what the other lanes' places hold.
    fn rewrites(&self, transfer: Transfer) -> bool {
        transfer.stable && !self.has_mask_registers()
    }

    fn store_part(&mut self, transfer: Transfer, Part { places, elements, .. }: &Part, mask: Option<Reg>) {
        if transfer.pattern == Pattern::Scalar {
            return self.store_node(Store::Scalar(transfer.element), places[0], elements);
        }
        let size = lane_size(transfer);
        let words = self.pack(transfer.element, elements);
        let rewrites = self.rewrites(transfer);
        let can_mask = match self.program.backend {
            _ if rewrites => true,
            Backend::Cranelift => false,
            Backend::Avx2 => size >= WORD_SIZE,
            Backend::Avx512 => true,
        };
        if transfer.pattern == Pattern::Scattered {
            self.scatter(places[0], size, &words, mask);
        } else if !size.is_power_of_two() || mask.is_some() && !can_mask {
            let place = self.scatter_runs(places, size);
            self.scatter(place, size, &words, mask);
        } else if size < WORD_SIZE {
            self.store_narrowed(places, size, words[0], mask, rewrites);
        } else {
            self.store_adjacent(places, &words, mask, rewrites);
        }
    }

    fn store_node(&mut self, form: Store, place: Place, operands: &[Reg]) {
        let args: Regs = [place.base, place.offset].iter().chain(operands).copied().collect();
        self.add_effect(Inst::Store { form, displacement: place.displacement }, &args);
    }

    /// Puts narrow elements side by side in words. What follows the last is unspecified.
    fn pack(&mut self, element: Element, elements: &[Reg]) -> Regs {
        let bits = 8 * element.size();
        let word = |elements: &[Reg]| {
            let joined = elements.iter().rev().copied().reduce(|later, element| {
                let parts = [self.int_with(Op::Shl, later, bits), self.int_with(Op::And, element, (1 << bits) - 1)];
                self.int(Op::Or, &parts)
            });
            joined.expect("chunks are not empty")
        };
        elements.chunks((u32::BITS / bits) as usize).map(word).collect()
    }

    /// Spells out the offset of each lane, for runs of adjacent lanes that are `size` bytes each.
    fn scatter_runs(&mut self, places: &[Place], size: usize) -> Place {
        let run = self.width() / places.len();
        let firsts: Regs = places.iter().map(|place| self.splat(place.offset)).collect();
        let parts = [self.blend_runs(&firsts), self.lanes(WORDS, |lane| (lane % run * size) as u32)];
        Place { offset: self.int(Op::Add, &parts), ..places[0] }
    }

    fn scatter(&mut self, place: Place, size: usize, words: &[Reg], mask: Option<Reg>) {
        let mut operands = self.rows(words);
        operands.insert(0, mask.unwrap_or_else(|| self.constant(MASK, TRUE.into())));
        self.store_node(Store::Scatter { size: size as u8 }, place, &operands);
    }

    fn store_narrowed(&mut self, places: &[Place], size: usize, vector: Reg, mask: Option<Reg>, rewrites: bool) {
        let run = self.width() / places.len();
        for (index, &place) in places.iter().enumerate() {
            if let Some(mask) = mask.filter(|_| !rewrites) {
                let piece = Piece { start: (index * run * WORD_SIZE) as u8, size: (run * WORD_SIZE) as u8 };
                let element = if size == 1 { Element::U8 } else { Element::U16 };
                self.store_node(Store::Masked(piece, element), place, &[vector, mask]);
            } else {
                let vector = mask.map_or(vector, |mask| {
                    let old = self.load_widened(places, size);
                    self.int(Op::Select, &[mask, vector, old])
                });
                // Each quad's elements close up into its first `size` words, and then the run's quads close up.
                let quads = self.permute_bytes(vector, |byte| Some(byte / size % QUAD * WORD_SIZE + byte % size));
                let used = run * size / WORD_SIZE;
                let source = |word| if word < used { index * run + word / size * QUAD + word % size } else { word };
                let packed = self.permute(quads, source);
                self.store_node(Store::Piece(Piece { start: 0, size: (run * size) as u8 }), place, &[packed]);
            }
        }
    }

    fn store_adjacent(&mut self, places: &[Place], words: &[Reg], mask: Option<Reg>, rewrites: bool) {
        let (width, count) = (self.width(), words.len());
        let dealt = |&word: &Reg| self.permute(word, |lane| deal(lane, QUAD / count, count, width));
        let columns: Regs = words.iter().map(dealt).collect();
        let rows = self.rows(&columns);
        let registers = pieces(places, width * WORD_SIZE * count / places.len(), width * WORD_SIZE);
        for (index, (row, pieces)) in rows.into_iter().zip(registers).enumerate() {
            let mask = mask.map(|mask| self.stretch(mask, count, index));
            for (piece, place) in pieces {
                match mask {
                    Some(mask) if rewrites => {
                        let old = self.load_node(Load::Piece(piece), place, false, (piece.start > 0).then_some(row));
                        let merged = self.int(Op::Select, &[mask, row, old]);
                        self.store_node(Store::Piece(piece), place, &[merged]);
                    }
                    Some(mask) => self.store_node(Store::Masked(piece, Element::I32), place, &[row, mask]),
                    None => self.store_node(Store::Piece(piece), place, &[row]),
                }
            }
        }
    }

    /// Repeats each lane of a mask `factor` times, and gives register `index` of the result.
    fn stretch(&mut self, mask: Reg, factor: usize, index: usize) -> Reg {
        if factor == 1 {
            return mask;
        }
        let width = self.width();
        let choice = [mask, self.word(TRUE), self.word(0)];
        let words = self.int(Op::Select, &choice);
        let stretched = self.permute(words, |word| (index * width + word) / factor);
        self.int_with(Op::SLt, stretched, 0)
    }
}
