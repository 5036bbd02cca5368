use quickcheck::Gen;

use super::{MAX_FILE_BYTES, RuleSet, SHIPPED};
use crate::egraph::check::{Draw, Inputs};
use crate::numerics::{Model, Rounding};
use crate::testing;

fn texts(text: &str) -> Vec<String> {
    RuleSet::parse("test.rules", text).unwrap().rules.iter().map(ToString::to_string).collect()
}

#[test]
fn every_file_in_the_rules_directory_is_shipped() {
    let on_disk = RuleSet::load("rules".as_ref()).unwrap();
    assert_eq!(on_disk.names().len(), RuleSet::shipped().names().len());
}

#[test]
fn the_shipped_rules_are_those_that_their_files_give() {
    let mut parsed = RuleSet::default();
    SHIPPED.iter().for_each(|file| parsed.append(RuleSet::load(file.as_ref()).unwrap()));
    assert!(parsed == *RuleSet::shipped());
}

#[test]
fn shipped_rules_read_back_from_their_text() {
    for rule in &RuleSet::shipped().rules {
        let again = &RuleSet::parse("", &rule.to_string()).unwrap().rules[0];
        assert_eq!((&again.left, &again.right, &again.guards), (&rule.left, &rule.right, &rule.guards));
    }
}

#[test]
fn shipped_selection_rules_read_back_from_their_text() {
    for rule in &RuleSet::shipped().selection.rules {
        let again = &RuleSet::parse("", &rule.to_string()).unwrap().selection.rules[0];
        assert_eq!(
            (&again.left, &again.code, &again.purpose),
            (&rule.left, &rule.code, &rule.purpose),
            "{rule}"
        );
        assert_eq!(again.to_string(), rule.to_string());
    }
}

#[test]
fn a_rewrite_may_have_a_colon_in_a_variable_and_the_name_of_a_selection_rule() {
    let added = RuleSet::parse("", "(rule fold-abs (not (not ?a:b)) ?a:b)").unwrap();
    assert_eq!(RuleSet::clone(&RuleSet::shipped()).extend(added), Ok(()));
}

#[test]
fn literals_have_their_bits() {
    assert_eq!(
        texts("(rule a (bfi 0x3f800000 0xffffffff -0x80000000 2139095040) (fmad 1.5e1 -inf 65535))"),
        ["(rule a (bfi 1.0 -1 -0.0 inf) (fmad 15.0 -inf 0xffff))"]
    );
}

#[test]
fn families_nest() {
    let family = r#"(for (A B) ((lt gt)) (for T (u32 s32) (rule {A}.{T} ({A}.{T} ?x ?y) ({B}.{T} ?y ?x))))
                    (for LP ("" .lp) (lower add{LP} (fadd{LP} ?x ?x) ?x (is mask ?x)))"#;
    let members = [
        "(rule lt.u32 (lt.u32 ?x ?y) (gt.u32 ?y ?x))",
        "(rule lt.s32 (lt.s32 ?x ?y) (gt.s32 ?y ?x))",
        "(lower add (fadd ?x ?x) ?x (is mask ?x))",
        "(lower add.lp (fadd.lp ?x ?x) ?x (is mask ?x))",
    ];
    assert_eq!(texts(family), members);
}

#[test]
fn files_as_editors_save_them_read_the_same() {
    let saved = "\u{feff}; a (comment\r\n\r\n(rule\ta\t(not (not ?x)) ; here) too\r\n\t?x)";
    assert_eq!(texts(saved), ["(rule a (not (not ?x)) ?x)"]);
}

#[test]
fn errors_say_where_and_what() {
    let cases = [
        ("\n (rule a (not ?x) ?x", "2:2 this `(` is never closed"),
        ("(rule a (not ?x) ?x))", "1:21 this `)` closes nothing"),
        ("rule", "1:1 expected `(rule NAME LEFT RIGHT GUARD...)`, found `rule`"),
        ("(rewrite a (not ?x) ?x)", "1:2 expected `rule`, `lower`, `emit`, `class`, `agree` or `for`"),
        ("(rule (not ?x) ?x ?x)", "1:7 expected the rule's name, found a list"),
        ("(rule a ?x ?x)", "1:9 expected an op with its operands on the left side, found `?x`"),
        ("(rule é (nope ?x) ?x)", "1:10 unknown op `nope`"),
        ("(rule a (fadd ?x) ?x)", "1:10 `fadd` takes 2 operands, not 1"),
        ("(rule a (not ?x)\n  ?y)", "2:3 `?y` is not on the left side"),
        ("(rule a (not x) 0)", "1:14 expected `?variable`, a number or `(OP ...)`, found `x`"),
        ("(rule a (not -2147483649) 0)", "1:14 `-2147483649` does not fit 32 bits"),
        ("(rule a (not 1.0e99) 0)", "1:14 `1.0e99` is no 32-bit float"),
        ("(rule a (low ?x) ?x)", "1:18 expected a word, found a wide value"),
        ("(rule a (add64 ?x 0) ?x)", "1:19 expected a wide value, found a word"),
        ("(rule a (not ?x) ?x (is odd ?x))", "1:25 unknown fact `odd`"),
        ("(rule a (not ?x) ?x (when ?x))", "1:21 expected a guard, `(if TERM)` or `(is FACT TERM)`"),
        ("(for T (u32 s32) (rule a (not ?x) ?x))", "1:24 the rule at test.rules:1 is named `a` too"),
        ("(for (A B) ((x)) (rule a (not ?x) ?x))", "1:13 expected a value for each name, 2 in all"),
        ("(rule {T} (not ?x) ?x)", "1:7 no enclosing `for` names `T`"),
        ("(emit a (not ?x) (mov ?x))", "1:19 unknown op `mov`"),
        ("(emit a (not ?x) (ld ?x))", "1:19 `ld` computes no pure value of its operands"),
        ("(emit a (not ?x) (fadd ?x 0.3))", "1:27 no constant register holds 0.3"),
        ("(fold a (.neg ?x) (neg ?x))", "1:2 a `fold` belongs in a `(class NAME …)`"),
        ("(emit a (not ?x:0xff) ?x (if ?x))", "1:30 only some bits of `?x` are read, so no term can use it"),
        ("(rule a\0)", "1:7 expected the text of a rule, found a control character"),
    ];
    for (text, expected) in cases {
        let error = RuleSet::parse("test.rules", text).unwrap_err();
        let span = error.span.unwrap();
        assert_eq!(format!("{}:{} {}", span.line, span.column, error.message), expected);
        assert_eq!(error.file.as_deref(), Some("test.rules"));
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let nested = |head: &str| format!("{}(rule a (not ?x) ?x){}", head.repeat(25), ")".repeat(25));
    let chain = (0..16).fold("?x".to_owned(), |term, at| format!("(or {term} ?v{at})"));
    let cases = [
        (format!("(rule a {chain} ?x)"), "16 variables at most"),
        ("(".repeat(100_000), "nest more than"),
        (" ".repeat(MAX_FILE_BYTES + 1), "bytes at most"),
        (nested("(for N (1 2 3 4)"), "expands to more than"),
        (format!("(for N (x) {})", nested("(for N ({N}{N})")), "longer than"),
        (format!("(rule a (not ?x) ?x {})", "(if ?x)".repeat(300)), "ops and operands at most"),
    ];
    for (text, expected) in cases {
        let error = RuleSet::parse("test.rules", &text).unwrap_err();
        assert!(error.message.contains(expected), "{error}");
    }
}

/// Some lines of a rule file, with a few stretches dropped, repeated or overwritten.
fn mutate(text: &str, random: &mut Gen) -> String {
    const PIECES: [&str; 24] = [
        "(",
        ")",
        "()",
        " ",
        "\n",
        "\r",
        ";",
        "\"",
        "\"\"",
        "\\",
        "?",
        "{",
        "}",
        "{T}",
        "-",
        ".",
        "0x",
        "1e9",
        "é",
        "\u{a0}",
        "\u{feff}",
        "(for T (u32 {T}) ",
        "(low ?x)",
        "(pair ?x ?y)",
    ];
    let paragraphs: Vec<_> = text.split("\n\n").collect();
    let mut chars: Vec<char> = random.pick(&paragraphs).chars().collect();
    for _ in 0..=random.below(3) {
        let mut stretch = || {
            let start = random.noise() as usize % (chars.len() + 1);
            start..chars.len().min(start + random.below(12))
        };
        let (old, copied) = (stretch(), stretch());
        let new =
            if random.one_in(2) { chars[copied].to_vec() } else { random.pick(&PIECES).chars().collect() };
        chars.splice(old, new);
    }
    chars.into_iter().collect()
}

#[test]
fn mutated_files_load_or_are_refused_at_a_place() {
    let files = SHIPPED.iter().chain(&["src/egraph/check/tests/wrong.rules"]);
    let texts: Vec<_> = files.map(|file| std::fs::read_to_string(file).unwrap()).collect();
    let texts: Vec<_> = texts.iter().map(String::as_str).collect();
    let model = Model::new(Rounding::NearestEven);
    for seed in testing::fuzz_seeds(3000) {
        let mut random = Gen::from_size_and_seed(0, seed);
        let text = mutate(random.pick(&texts), &mut random);
        match RuleSet::parse("test.rules", &text) {
            Ok(set) => {
                for rule in set.rules {
                    let again = &RuleSet::parse("", &rule.to_string()).expect(&text).rules[0];
                    let inputs = Inputs::new(&rule).next(&mut random, model).to_vec();
                    assert_eq!(again.right.eval(&inputs, model), rule.right.eval(&inputs, model), "{text}");
                }
            }
            Err(error) => {
                let span = error.span.expect(&text);
                let line = text.lines().nth(span.line as usize - 1).expect(&text);
                assert!((span.column + span.length - 1) as usize <= line.chars().count(), "{text}");
            }
        }
    }
}
