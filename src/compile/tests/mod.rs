mod miscompiles;
mod rare_shapes;
