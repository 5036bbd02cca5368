//! Writes what was found, as a rule file and as a summary.

use std::fmt::Write;

use super::{Discovery, Saving};

fn counted(count: impl TryInto<i64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(i64::MAX);
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Saving {
    fn text(self) -> String {
        let [groups, bytes] = [counted(self.groups, "group"), counted(self.bytes, "byte")];
        format!("{groups} and {bytes}, in {}", counted(self.shaders, "shader"))
    }
}

impl Discovery {
    fn evidence(&self) -> String {
        self.solver.map_or("only tested, not proved".into(), |solver| format!("proved by {solver}"))
    }

    pub fn rule_file(&self) -> String {
        let mut text = format!(
            "; Found by `rogueopt discover` in {}. These rules are {}.\n\
             ; A saving is what those shaders lose at -O1 if that rule alone is taken out.\n",
            counted(self.shaders, "shader"),
            self.evidence()
        );
        for (rule, saving) in &self.rules {
            _ = writeln!(text, "\n; Saves {}.\n{rule}", saving.text());
        }
        if !self.unproved.is_empty() {
            text +=
                "\n; These passed their tests and saved something, but the solver could not decide them.\n";
            self.unproved.iter().for_each(|rule| _ = writeln!(text, "; {rule}"));
        }
        text
    }

    pub fn summary(&self) -> String {
        let mut text = format!(
            "searched {} of {} from {}\nfound {} that the known rules do not derive, and tried {} on the shaders\n",
            self.searched,
            counted(self.harvested, "expression"),
            counted(self.shaders, "shader"),
            counted(self.candidates, "rule"),
            self.tried
        );
        if !self.unproved.is_empty() {
            _ = writeln!(
                text,
                "left out {} that the solver could not decide",
                counted(self.unproved.len(), "rule")
            );
        }
        if self.rules.is_empty() {
            return text + "kept none";
        }
        let share = 100.0 * self.saving.groups as f64 / f64::from(self.groups);
        let (rules, evidence) = (counted(self.rules.len(), "rule"), self.evidence());
        text + &format!("kept {rules}, {evidence}\nsaved {}: {share:.1}% of all groups", self.saving.text())
    }
}
