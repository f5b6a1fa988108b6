//! What both kinds of kernel do with their shader: inline it, and collect its outputs.

use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::neighbours::Neighbours;
use crate::Result;
use crate::ir::{Builder, Copier, Function, Inst, Ptr, Replace, Scalar, Type, U32, Val, Value, Values};
use crate::pipeline::{Compiler, ImageKeys, Optimised, Resources};
use crate::routines::image::FilterPaths;
use crate::spirv::{Import, Output, Shader};

/// An optimised shader with the layout of its resource table.
pub struct Stage {
    pub shader: Optimised,
    pub resources: Resources,
    /// What kernels built from it are called.
    pub name: String,
}

/// The final value of each output that a shader writes.
pub struct Outputs<'b> {
    builder: &'b Builder,
    values: FxHashMap<Output, Value>,
}

impl Stage {
    pub fn new(compiler: &Compiler, shader: Shader, name: String) -> Result<Self> {
        let shader = compiler.optimise(shader, &name)?;
        Ok(Self { resources: Resources::new(&shader), shader, name })
    }

    /// Runs the shader here with the resource table at `table`. `input` gives the bits of each input and built-in.
    pub fn inline<'b>(
        &self,
        compiler: &Compiler,
        table: Ptr<'b>,
        images: &ImageKeys,
        filter_paths: FilterPaths,
        mut input: impl FnMut(&Import, &[Value]) -> Option<Value>,
    ) -> Outputs<'b> {
        let b = table.builder();
        let linker = self.resources.linker(compiler, table, images).with_filter_paths(filter_paths);
        let mut types = FxHashMap::default();
        for stmt in self.shader.function.statements() {
            if let (Inst::Import(id, _), Some(&result)) = (stmt.inst, stmt.results.first()) {
                types.insert(id, self.shader.function.ty(result));
            }
        }
        let mut values = FxHashMap::default();
        let mut link = Replace(|inst, args: &[Value]| {
            let Inst::Import(id, _) = inst else { return None };
            let import = &self.shader.imports[id];
            if let Import::Output(output) = import {
                values.insert(*output, args[0]);
                return Some(Values::new());
            }
            linker.import(import, args).or_else(|| Some(smallvec![as_type(b, input(import, args), types[&id])]))
        });
        let mut copier = Copier::new(b, &self.shader.function);
        match filter_paths.patches {
            true => copier.region(&mut Neighbours::new(&self.shader, linker, link), Function::BODY),
            false => copier.region(&mut link, Function::BODY),
        }
        Outputs { builder: b, values }
    }
}

/// The bits of `value` as a `ty`, or zero if there is no value.
fn as_type(b: &Builder, value: Option<Value>, ty: Type) -> Value {
    match value.map(|value| (value, b.ty(value), ty)) {
        Some((value, from, to)) if from == to => value,
        Some((value, Type::F32, Type::I32)) => b.typed::<f32>(value).to_bits().value(),
        Some((value, Type::I32, Type::F32)) => b.typed::<u32>(value).bitcast::<f32>().value(),
        _ => b.constant(crate::ir::Constant::zero(ty)),
    }
}

impl<'b> Outputs<'b> {
    /// No outputs, as from no shader.
    pub fn none(builder: &'b Builder) -> Self {
        Self { builder, values: FxHashMap::default() }
    }

    /// The bits of an output as a `T`, if the shader writes it.
    pub fn get<T: Scalar>(&self, output: Output) -> Option<Val<'b, T>> {
        self.values.get(&output).map(|&value| self.builder.typed(as_type(self.builder, Some(value), T::TYPE)))
    }

    /// The bits of an output, or `missing`.
    pub fn bits_or(&self, output: Output, missing: u32) -> U32<'b> {
        self.get(output).unwrap_or_else(|| self.builder.splat(missing))
    }
}
