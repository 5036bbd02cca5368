mod miscompiles;
