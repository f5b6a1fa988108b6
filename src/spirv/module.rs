//! The logical layout of a module (SPIR-V §2.4): everything that does not depend on specialisation.
//!
//! Parsing indexes the module's sections and structures each function's control flow. Types and constants wait for
//! translation, since specialisation constants can change both.

use rustc_hash::FxHashMap;
use spirv::{ExecutionModel, Op};

use super::debug_info::DebugInfo;
use super::decorations::DecorationTable;
use super::error::{Error, Result, bail, ensure, error};
use super::flow::{Function, TypeIndex};
use super::interface::Stage;
use super::limits;
use super::reader::{Binary, Id, Instruction};
use super::tables;

/// A set of extended instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ExtendedSet {
    Glsl,
    DebugInfo,
    DebugPrintf,
    /// A set that may be ignored (SPV_KHR_non_semantic_info).
    NonSemantic,
}

#[derive(Clone, Debug)]
pub(super) struct EntryPoint {
    pub name: String,
    pub model: ExecutionModel,
    pub function: Id,
    /// Where its `OpEntryPoint` is.
    pub offset: usize,
}

impl EntryPoint {
    fn stage(&self) -> Option<Stage> {
        match self.model {
            ExecutionModel::Vertex => Some(Stage::Vertex),
            ExecutionModel::Fragment => Some(Stage::Fragment),
            ExecutionModel::GLCompute => Some(Stage::Compute),
            _ => None,
        }
    }
}

/// A parsed SPIR-V module, from which any entry point can be [translated](Self::translate).
#[derive(Clone, Debug)]
pub struct Module {
    pub(super) binary: Binary,
    entry_points: Vec<EntryPoint>,
    /// Where the capabilities, types, constants and global variables are, in order.
    pub(super) declarations: Vec<usize>,
    /// Where the execution modes are.
    pub(super) modes: Vec<usize>,
    pub(super) decorations: DecorationTable,
    pub(super) extended_sets: FxHashMap<Id, ExtendedSet>,
    pub(super) functions: FxHashMap<Id, Function>,
    /// Variables that only ever hold one value, with that value.
    pub(super) tables: FxHashMap<Id, Id>,
}

impl Module {
    /// Reads a module of SPIR-V 1.0 to 1.6 in either byte order.
    pub fn parse(words: &[u32]) -> Result<Self> {
        let binary = Binary::new(words)?;
        let mut module = Self {
            binary: Binary::default(),
            entry_points: Vec::new(),
            declarations: Vec::new(),
            modes: Vec::new(),
            decorations: DecorationTable::default(),
            extended_sets: FxHashMap::default(),
            functions: FxHashMap::default(),
            tables: FxHashMap::default(),
        };
        let outcome = module.read_sections(&binary);
        module.binary = binary;
        match outcome {
            Ok(()) => Ok(module),
            Err(error) => Err(module.locate(error)),
        }
    }

    /// Reads a module from the contents of a file.
    pub fn parse_bytes(bytes: &[u8]) -> Result<Self> {
        let (words, rest) = bytes.as_chunks();
        let words: Vec<u32> = words.iter().copied().map(u32::from_le_bytes).collect();
        let module = Self::parse(&words)?;
        ensure!(rest.is_empty(), "the module's {} bytes are not a whole number of words", bytes.len());
        Ok(module)
    }

    /// The module's words, in the host's byte order.
    pub fn words(&self) -> &[u32] {
        self.binary.words()
    }

    /// The file that the module was compiled from, if `OpSource` names one.
    pub fn source_file(&self) -> Option<String> {
        let header = || self.binary.instructions().take_while(|inst| inst.op != Op::Function);
        let file = header().find(|inst| inst.op == Op::Source)?.operands.get(2)?;
        Some(header().find(|inst| inst.op == Op::String && inst.operands.first() == Some(file))?.string(1).ok()?.0)
    }

    /// The name and stage of each vertex, fragment and compute entry point.
    pub fn entry_points(&self) -> impl Iterator<Item = (&str, Stage)> {
        self.entry_points.iter().filter_map(|entry| Some((entry.name.as_str(), entry.stage()?)))
    }

    pub(super) fn entry_point(&self, name: &str, stage: Stage) -> Result<&EntryPoint> {
        self.entry_points.iter().find(|entry| entry.name == name && entry.stage() == Some(stage)).ok_or_else(|| {
            let others: Vec<_> = self.entry_points.iter().map(|e| format!("{:?} `{}`", e.model, e.name)).collect();
            error!(NoEntryPoint, "the module has no {stage:?} entry point `{name}`; it has {}", others.join(", "))
        })
    }

    fn read_sections(&mut self, binary: &Binary) -> Result<()> {
        let mut types = TypeIndex::default();
        let mut instructions = binary.instructions();
        while let Some(inst) = instructions.next() {
            types.note(inst);
            let outcome = if inst.op == Op::Function {
                Function::read(inst, &mut instructions, binary, &mut types).and_then(|function| {
                    let id = inst.id(1)?;
                    ensure!(self.functions.insert(id, function).is_none(), "{id} is defined twice");
                    Ok(())
                })
            } else {
                self.read_global(inst)
            };
            outcome.map_err(|error| inst.blame(error))?;
        }
        ensure!(!self.entry_points.is_empty(), "the module has no OpEntryPoint");
        if let Some(entry) = self.entry_points.iter().find(|entry| !self.functions.contains_key(&entry.function)) {
            let missing = error!(Malformed, "the module ends without its function {}", entry.function);
            return Err(binary.at(entry.offset).blame(missing));
        }
        let only_entry = if let [entry] = &self.entry_points[..] { Some(entry.function) } else { None };
        self.tables = tables::find(binary, only_entry);
        Ok(())
    }

    fn read_global(&mut self, inst: Instruction<'_>) -> Result<()> {
        match inst.op {
            Op::EntryPoint => self.entry_points.push(EntryPoint {
                model: inst.enumerant(0, ExecutionModel::from_u32)?,
                function: inst.id(1)?,
                name: inst.string(2)?.0,
                offset: inst.offset,
            }),
            Op::ExecutionMode | Op::ExecutionModeId => self.modes.push(inst.offset),
            Op::ExtInstImport => {
                let set = match inst.string(1)?.0.as_str() {
                    "GLSL.std.450" => ExtendedSet::Glsl,
                    "NonSemantic.Shader.DebugInfo.100" => ExtendedSet::DebugInfo,
                    "NonSemantic.DebugPrintf" => ExtendedSet::DebugPrintf,
                    name if name.starts_with("NonSemantic.") || name == "OpenCL.DebugInfo.100" => {
                        ExtendedSet::NonSemantic
                    }
                    name => bail!(Unsupported, "the instruction set `{name}` is not supported"),
                };
                self.extended_sets.insert(inst.id(0)?, set);
            }
            // An extension matters only through its capabilities, and only non-semantic sets may be used here.
            Op::Nop | Op::Extension | Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {}
            op if op.is_debug() => {}
            op if op.is_annotation() => self.decorations.read(inst)?,
            _ => {
                ensure!(self.functions.is_empty(), "it is outside any function, yet comes after one");
                self.declarations.push(inst.offset);
                limits::check(self.declarations.len() as u64, limits::DECLARATIONS, "the number of declarations")?;
            }
        }
        Ok(())
    }

    /// Adds the source line to an error that names an instruction.
    pub(super) fn locate(&self, error: Error) -> Error {
        let line = error.word_offset().and_then(|offset| DebugInfo::new(self).line(offset));
        error.on_line(line)
    }
}
