mod forms;
mod miscompiles;
mod obligations;
mod rare_shapes;
