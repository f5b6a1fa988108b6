//! The pages that hold generated code.

use quadrille::backend::{Backend, Kernel};
use quadrille::ir::{Builder, Lanes, Space};
use quadrille::pipeline::Generator;
use quadrille::{Error, Result};

use super::backends_for;
use crate::refusal::refuse;

fn compile(backend: Backend) -> Result<Kernel> {
    let b = Builder::new(Some(Lanes::MAX));
    b.argument().place(Space::Global).at(b.lane_index() * 4).store(b.lane_index());
    Generator::new(backend, None).compile(b.finish(), "test")
}

#[test]
fn code_cannot_be_written() {
    for backend in backends_for(Lanes::MAX) {
        let kernel = compile(backend).unwrap();
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        let permissions = maps.lines().find_map(|line| {
            let (range, rest) = line.split_once(' ')?;
            let (start, end) = range.split_once('-')?;
            let [start, end] = [start, end].map(|address| usize::from_str_radix(address, 16).unwrap());
            (start..end).contains(&kernel.code().as_ptr().addr()).then(|| &rest[..3])
        });
        assert_eq!(permissions, Some("r-x"), "{backend}");
    }
}

#[test]
fn refused_pages_are_an_error() {
    let attempt = || {
        if !refuse(libc::SYS_mprotect, 2, libc::PROT_EXEC as u32) {
            return;
        }
        for backend in backends_for(Lanes::MAX) {
            let error = compile(backend).unwrap_err();
            assert!(matches!(&error, Error::System(why) if why.contains("refused executable memory")), "{error}");
        }
    };
    std::thread::spawn(attempt).join().unwrap();
}
