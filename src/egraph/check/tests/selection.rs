//! Selection rules, right and wrong.

use super::refutations;
use crate::egraph::RuleSet;
use crate::egraph::check::Checker;

fn rules(text: &str) -> RuleSet {
    RuleSet::parse("test.rules", text).unwrap()
}

#[test]
fn wrong_selection_rules_are_refuted_by_name() {
    let wrong = rules(include_str!("wrong-selection.rules"));
    let reports = refutations(&wrong);
    for name in wrong.names() {
        let start = format!("error: rule `{}` is wrong", name.text);
        assert!(reports.iter().any(|report| report.starts_with(&start)), "{}: {reports:#?}", name.text);
    }
}

#[test]
fn a_wrong_member_is_blamed_and_not_the_rules_that_take_it() {
    let reports = refutations(&rules(
        "(class mine register
           (fold good (.neg ?x) (neg ?x))
           (fold bad (.abs (.neg ?x)) (abs (neg ?x))))
         (emit user (frcp ?a:mine) (frcp ?a))",
    ));
    assert!(
        matches!(&reports[..], [only] if only.contains("`bad` is wrong, together with `user`")),
        "{reports:#?}"
    );
    assert!(reports[0].contains("runs as `r0 = frcp -|r2|`"), "{reports:#?}");
}

#[test]
fn a_member_of_a_built_in_class_is_checked_in_the_built_in_rules() {
    let reports = refutations(&rules("(class integer (fold float-sign (.neg ?x) (neg ?x)))"));
    assert!(reports.concat().contains("`float-sign` is wrong, together with `imadd32`"), "{reports:#?}");
}

#[test]
fn a_rule_that_can_give_no_code_fails() {
    for text in [
        "(class unused (fold a (.neg ?x) (neg ?x)))",
        "(emit a (fadd ?x ?y) (!p0 (inverse (tst.l.f32 ?x ?y))))",
    ] {
        assert!(refutations(&rules(text)).concat().contains("rule `a` gives no code"), "{text}");
    }
}

#[test]
fn unknown_recursive_and_huge_classes_are_refused() {
    let cases = [
        ("(emit a (frcp ?x:sgined) (frcp ?x))", "unknown class `sgined`"),
        ("(class magnitude (fold a (.abs ?x:signed) (abs ?x)))", "is among its own members"),
        ("(emit a (bfi ?a:chain ?b:chain ?c:chain ?d) ?d)", "has more than"),
    ];
    for (text, expected) in cases {
        let error = Checker::TESTS_ONLY.judge_all(&rules(text)).unwrap_err();
        assert!(error.message.contains(expected), "{error}");
    }
}
