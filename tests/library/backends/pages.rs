//! The pages that hold generated code.

use quadrille::backend::{Backend, Kernel};
use quadrille::ir::{Builder, Lanes, Space};
use quadrille::pipeline::Generator;
use quadrille::{Error, Result};

use super::backends_for;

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

/// Makes the system refuse to make pages executable, for the calling thread alone. Gives whether it could.
fn refuse_executable_pages() -> bool {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, seccomp_data};
    let step = |code: u32, k: u32, jf: u8| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let protection = std::mem::offset_of!(seccomp_data, args) + 2 * size_of::<u64>();
    let mut steps = [
        step(BPF_LD | BPF_W | BPF_ABS, std::mem::offset_of!(seccomp_data, nr) as u32, 0),
        step(BPF_JMP | BPF_JEQ, libc::SYS_mprotect as u32, 3),
        step(BPF_LD | BPF_W | BPF_ABS, protection as u32, 0),
        step(BPF_JMP | BPF_JSET, libc::PROT_EXEC as u32, 1),
        step(BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EACCES as u32, 0),
        step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let filter = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // SAFETY: these options take these arguments, and the filter outlives the call that copies it.
    unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1usize, 0usize, 0usize, 0usize) == 0
            && libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER as usize, &raw const filter) == 0
    }
}

#[test]
fn refused_pages_are_an_error() {
    let attempt = || {
        if !refuse_executable_pages() {
            return super::announce_skip("refused pages: this system has no seccomp filters");
        }
        for backend in backends_for(Lanes::MAX) {
            let error = compile(backend).unwrap_err();
            assert!(matches!(&error, Error::System(why) if why.contains("refused executable memory")), "{error}");
        }
    };
    std::thread::spawn(attempt).join().unwrap();
}
