//! The wide form as text, for people to read.

use std::fmt::{self, Display, Formatter};

use super::{Class, Edge, End, Function, Inst, Pattern, Transfer, Value};
use crate::ir::text::list;

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let typed = |values: &[Value]| list(values.iter().map(|&value| format!("{value}: {}", self.values[value])));
        writeln!(f, "lanes {}, scratch {}", self.lanes.get(), self.scratch_size)?;
        for &id in &self.layout {
            let block = &self.blocks[id];
            writeln!(f, "{id}({}):{}", typed(&block.params), if block.cold { " cold" } else { "" })?;
            for stmt in &block.stmts {
                let assigned = if stmt.results.is_empty() { String::new() } else { typed(&stmt.results) + " = " };
                writeln!(f, "  {}", format!("{assigned}{} {}", stmt.inst, list(&stmt.args)).trim_end())?;
            }
            match &block.end {
                End::Jump(edge) => writeln!(f, "  jump {edge}")?,
                End::Branch(condition, [then, otherwise]) => writeln!(f, "  branch {condition}, {then}, {otherwise}")?,
                End::Return => writeln!(f, "  return")?,
            }
        }
        Ok(())
    }
}

impl Display for Class {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Class::Scalar(ty) => write!(f, "{}", ty.name()),
            Class::Vector(ty) => write!(f, "<{}>", ty.name()),
        }
    }
}

impl Display for Edge {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}({})", self.to, list(&self.args))
    }
}

impl Display for Transfer {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let pattern = match self.pattern {
            Pattern::Scalar => "scalar",
            Pattern::Broadcast(_) => "broadcast",
            Pattern::Adjacent(_) => "adjacent",
            Pattern::Strided { stride, .. } => &format!("every {stride}"),
            Pattern::Scattered => "scattered",
        };
        write!(f, "{pattern} {} x{} +{}", self.element, self.count, self.displacement)
    }
}

impl Display for Inst {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Inst::Constant(constant) => write!(f, "{constant}"),
            Inst::LaneConstants(lanes) => write!(f, "{lanes:?}"),
            Inst::DataAddress(data) => write!(f, "data_address {data}"),
            Inst::Op(op) => f.write_str(op.name()),
            Inst::Splat => f.write_str("splat"),
            Inst::Lane(lane) => write!(f, "lane {lane}"),
            Inst::MaskBits => f.write_str("mask_bits"),
            Inst::Any => f.write_str("any"),
            Inst::All => f.write_str("all"),
            Inst::LowestBit => f.write_str("lowest_bit"),
            Inst::Swizzle(pattern) => write!(f, "swizzle {pattern:?}"),
            Inst::Shuffle => f.write_str("shuffle"),
            Inst::Load(transfer) => write!(f, "load {transfer}"),
            Inst::Store { transfer, masked } => write!(f, "store{} {transfer}", if *masked { " masked" } else { "" }),
            Inst::AtomicAdd => f.write_str("atomic_add"),
            Inst::AtomicCompareExchange => f.write_str("atomic_compare_exchange"),
            Inst::Prefetch => f.write_str("prefetch"),
            Inst::Fence => f.write_str("fence"),
            Inst::Call => f.write_str("call"),
        }
    }
}
