mod far_registers;
mod forms;
mod hoisting;
mod miscompiles;
mod obligations;
mod rare_shapes;
mod registers;
mod search;
