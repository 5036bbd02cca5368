//! Parses the files in `rules/` with the compiler's own loader, and stores the result for `RuleSet::shipped`.
//!
//! Parsing them at every start would take longer than compiling a small shader does.

#![allow(dead_code, unused_imports, reason = "only the loader is used of these modules")]

mod choice;
mod error;
mod isa;
mod numerics;
mod egraph {
    pub mod load;
    mod machine {
        mod code;
        pub use code::{Code, Connective};
    }
    mod rule;
    mod selection;
    mod syntax;

    pub use rule::{Fact, Guard, Rule, Term};
}

use std::path::Path;
use std::{env, fs};

use egraph::load::{RuleSet, SHIPPED};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut rules = RuleSet::default();
    for file in SHIPPED {
        println!("cargo::rerun-if-changed={file}");
        let parsed = RuleSet::parse(file, &fs::read_to_string(file)?);
        if let Err(error) = parsed.and_then(|parsed| rules.extend(parsed)) {
            println!("cargo::error={file}: {error}");
        }
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("rules.postcard"), postcard::to_stdvec(&rules)?)?)
}
