mod gpu {
    include!(concat!(env!("KERNELS_DIR"), "/kernels_bindings.rs"));
}

use gpu::{q8_0_block, Launch, Ptr, PtrMut};

fn main() {
    // A real program takes these addresses from its allocator, such as cudarc's.
    let (y, x) = (PtrMut::<f32>::null(), Ptr::<f32>::null());
    let weights = Ptr::<q8_0_block>::null();
    let (rows, columns) = (0, 4096);

    let at = Launch::new(1, (32, 4));
    // SAFETY: with no rows, the kernel touches no memory.
    match unsafe { gpu::gemv_q8_0::gemv_q8_0(&at, y, weights, x, rows, columns) } {
        Ok(()) => println!("gemv_q8_0 was launched"),
        Err(error) => println!("{error}"),
    }
}
