mod forms;
mod miscompiles;
mod rare_shapes;
