mod gpu {
    include!(concat!(env!("KERNELS_DIR"), "/kernels_bindings.rs"));
}

use gpu::{checks, gemv_q8_0, Error, Launch, Ptr, PtrMut};
use std::ffi::{c_char, c_void};
use std::ptr::{from_ref, null};
use std::time::Instant;

#[link(name = "cuda")]
extern "C" {
    fn cuCtxSynchronize() -> i32;
    fn cuDeviceGetAttribute(value: &mut i32, attribute: i32, device: i32) -> i32;
    fn cuMemAllocHost_v2(address: &mut u64, size: usize) -> i32;
    fn cuModuleLoadData(module: &mut usize, image: *const c_char) -> i32;
    fn cuModuleGetFunction(function: &mut usize, module: usize, name: *const c_char) -> i32;
    #[rustfmt::skip]
    fn cuLaunchKernel(
        function: usize,
        gx: u32,
        gy: u32,
        gz: u32,
        x: u32,
        y: u32,
        z: u32,
        shared: u32,
        stream: usize,
        arguments: *const *const c_void,
        extra: *const c_void,
    ) -> i32;
}

/// A copy that the host and the GPU can both reach.
unsafe fn pinned<T: Copy>(values: &[T]) -> PtrMut<T> {
    let mut address = 0;
    assert_eq!(cuMemAllocHost_v2(&mut address, size_of_val(values)), 0);
    std::ptr::copy(values.as_ptr(), address as *mut T, values.len());
    PtrMut::new(address)
}

unsafe fn read<T: Copy>(memory: PtrMut<T>, index: usize) -> T {
    assert_eq!(cuCtxSynchronize(), 0);
    *(memory.address() as *const T).add(index)
}

fn expect(holds: bool, what: &str) {
    assert!(holds, "{what}");
    println!("ok - Rust: {what}");
}

unsafe fn check() -> Result<(), Error> {
    checks::empty(&Launch::new(1, 1), Ptr::null(), PtrMut::null(), 0)?;

    let weights = pinned(&[-32, 0].map(|first: i8| gpu::q8_0_block {
        scale: gpu::F16(0x3800),
        quants: std::array::from_fn(|i| first + i as i8),
    }));
    let (x, y) = (pinned(&[3.0; 32]), pinned(&[0.0; 2]));
    gemv_q8_0::gemv_q8_0(&Launch::new(1, (32, 2)), y, weights.into(), x.into(), 2, 32)?;
    expect([read(y, 0), read(y, 1)] == [-792.0, 744.0], "gemv_q8_0");

    let y = pinned(&[gpu::Bf16(0); 3]);
    let by = gpu::Affine {
        negate: true,
        scale: 1.5,
        offsets: pinned(&[0.0, 1.0]).into(),
        count: 2,
    };
    checks::affine(&Launch::new(1, 3), y, by, gpu::Bf16(0x4000))?;
    let bits = [0, 1, 2].map(|i| read(y, i).0);
    expect(bits == [0xc040, 0xc080, 0xc040], "bf16 and a struct");

    let (out, mut major) = (pinned(&[0; 25600]), 0);
    checks::count_down(&Launch::new(1, 256).shared(102400), out, 25600)?;
    expect(read(out, 0) == 25599, "100 KB of shared memory");
    checks::meet(&Launch::new(8, 1).cooperative(), out)?;
    expect(read(out, 0) == 7, "a cooperative launch");
    cuDeviceGetAttribute(&mut major, 75, 0);
    if major == 9 {
        checks::cluster_ranks(&Launch::new(32, 1).cluster(16), out)?;
        expect(read(out, 19) == 1603, "a cluster of 16");
    }
    Ok(())
}

/// The two take turns, and a round is short enough never to fill the driver's queue.
unsafe fn time_launches() -> Result<(), Error> {
    let ptx = c".version 7.0\n.target sm_75\n.address_size 64\n\
        .entry empty(.param .u64 x, .param .u64 y, .param .u32 n) { ret; }";
    let (at, mut module, mut bare) = (Launch::new(1, 32), 0, 0);
    let mut times = [Vec::new(), Vec::new()];
    assert_eq!(cuModuleLoadData(&mut module, ptx.as_ptr()), 0);
    assert_eq!(cuModuleGetFunction(&mut bare, module, c"empty".as_ptr()), 0);
    for round in 0..402 {
        let start = Instant::now();
        for n in 0..500 {
            if round % 2 == 1 {
                checks::empty(&at, Ptr::null(), PtrMut::null(), n)?;
            } else {
                let (x, n) = (from_ref(&0_u64).cast(), from_ref(&n).cast());
                let status =
                    cuLaunchKernel(bare, 1, 1, 1, 32, 1, 1, 0, 0, [x, x, n].as_ptr(), null());
                assert_eq!(status, 0);
            }
        }
        times[round % 2].push(start.elapsed());
        cuCtxSynchronize();
    }
    let [bare, ours] = times.map(|mut all| all.select_nth_unstable(100).1.as_secs_f64() * 2e3);
    let ratio = ours / bare;
    println!("# Rust: {ours:.3} us, cuLaunchKernel: {bare:.3} us, ratio {ratio:.3}");
    Ok(())
}

fn main() -> Result<(), Error> {
    unsafe {
        check()?;
        if std::env::args().len() > 1 {
            time_launches()?;
        }
    }
    Ok(())
}
