//! `explain`: its sections, and its picture of the e-graph.

use crate::support::{Sandbox, assert_has, bundled, two_shaders};

const CLAMP: &str = "\
rogueopt-ir 1
stage vertex
%sum = fmad vi0, sh0, sh1
%above = max.f32 %sum, 0.0
%clamped = min.f32 %above, 1.0
%root = frsq vi1
%result = fadd %clamped, %root
output 0, %result
";

fn app() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("clamp.ir", CLAMP).write("app.log", two_shaders());
    sandbox
}

/// The lines under a heading, each with single spaces.
#[track_caller]
fn section(text: &str, heading: &str) -> Vec<String> {
    let found = text.split("\n\n").map(str::trim_start).find(|section| section.starts_with(heading));
    let lines = found.unwrap_or_else(|| panic!("`{heading}` is not in:\n{text}")).lines().skip(1);
    lines.map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn the_code_is_that_of_compile_with_sizes_and_input_lines() {
    let sandbox = app();
    let code = section(&sandbox.succeed(&["explain", "clamp.ir"]), "Code of vertex");
    let (groups, notes): (Vec<_>, Vec<_>) = code.iter().map(|line| line.split_once(" // ").unwrap()).unzip();
    let listing = sandbox.succeed(&["compile", "clamp.ir", "--emit", "asm"]);
    assert_eq!(groups, listing.lines().map(str::trim).collect::<Vec<_>>());

    let bytes: u64 = notes.iter().map(|note| note.split_once(' ').unwrap().0.parse::<u64>().unwrap()).sum();
    assert_eq!(sandbox.json(&["compile", "clamp.ir", "--json"])["shaders"][0]["bytes"], bytes);
    assert_has(code.iter().find(|line| line.contains("frsq")).unwrap(), &["; p0; from 6"]);
    assert_has(code.last().unwrap(), &["backend; from 7-8"]);
}

#[test]
fn a_rule_is_named_under_the_line_that_it_changed() {
    let rules = |option| section(&app().succeed(&["explain", "clamp.ir", option]), "Rules");
    let clamp =
        ["5 %clamped = min.f32 %above, 1.0", "(.sat (fmad vi0 sh0 sh1)) by clamp-unit, fold-sat, fmad"];
    assert_eq!(rules("-O2")[..2], clamp);
    assert!(!rules("--required-rules-only").concat().contains("clamp-unit"));
}

#[test]
fn the_limits_name_the_busiest_unit() {
    let sandbox = app();
    sandbox.write("bits.ir", "rogueopt-ir 1\nstage fragment\n%bits = popcount sh0\nwrite po0, %bits\n");
    let limits = |file| section(&sandbox.succeed(&["explain", file]), "Limits").join("\n");
    assert_has(&limits("clamp.ir"), &["main ALU 3 3", "bitwise ALU 0 0", "all 3 3", "The main ALU limits"]);
    assert_has(&limits("bits.ir"), &["main ALU 0 0", "bitwise ALU 1 1", "The bitwise ALU limits"]);
}

#[test]
fn the_registers_peak_where_both_terms_of_the_sum_are_ready() {
    let registers = section(&app().succeed(&["explain", "clamp.ir"]), "Registers").join("\n");
    assert_has(&registers, &["uses 2 temps", "where 2 hold values from lines 5-6"]);
}

#[test]
fn the_exact_search_lists_the_regions_that_json_has() {
    let (sandbox, log) = (app(), bundled("bench/shaders/lighting.frag.log"));
    assert!(!sandbox.succeed(&["explain", &log]).contains("Exact search"));
    let lines = section(&sandbox.succeed(&["explain", &log, "-O3"]), "Exact search");
    let report = sandbox.json(&["compile", &log, "-O3", "--json"]);
    let regions = report["shaders"][0]["regions"].as_array().unwrap();
    assert_has(&lines[regions.len()..].concat(), &["A proof covers one region"]);
    for (line, region) in lines.iter().zip(regions) {
        let start =
            format!("lines {}-{}: {} groups", region["lines"][0], region["lines"][1], region["groups"]);
        assert_has(line, &[&start, if region["proved"] == true { "proved optimal" } else { "not proved" }]);
    }
}

#[test]
fn each_shader_is_explained_and_a_bad_one_stops_no_other() {
    let sandbox = app();
    let headings = |status, args: &[&str]| -> Vec<String> {
        let text = sandbox.run(status, args).0;
        text.lines().filter_map(|line| line.strip_prefix("Code of ")).map(str::to_owned).collect()
    };
    assert_eq!(headings(0, &["explain", "app.log"]), ["vertex", "fragment"]);
    assert_eq!(headings(0, &["explain", "app.log", "--shader", "fragment"]), ["fragment"]);
    sandbox.write("cut.log", two_shaders().replace("uvsw.write", "?"));
    assert_eq!(headings(1, &["explain", "cut.log"]), ["fragment"]);
}

#[test]
fn the_picture_has_the_alternatives_and_fills_the_choice() {
    let picture = app().succeed(&["explain", "clamp.ir", "--dot", "5"]);
    assert!(picture.starts_with("digraph ") && picture.ends_with("}\n"), "{picture}");
    assert_has(
        &picture,
        &["[label=\"min.f32\"]", "[label=\"max.f32\"]", " bytes\\nclamp-unit, fold-sat, fmad\""],
    );
    let titles: Vec<&str> =
        picture.lines().filter_map(|line| line.split("dashed; label=\"").nth(1)).collect();
    let names: std::collections::HashSet<_> =
        titles.iter().map(|title| title.split(['\\', '"']).next()).collect();
    assert_eq!(names.len(), titles.len(), "{picture}");
    let filled = picture.lines().filter(|line| line.contains("style=filled"));
    let mut labels: Vec<&str> = filled.map(|line| line.split('"').nth(1).unwrap()).collect();
    labels.sort_unstable();
    assert_eq!(labels, [".sat\\nby clamp-unit", "fmad"]);
}

#[test]
fn a_picture_needs_one_shader_and_a_line_with_a_value() {
    let sandbox = app();
    for (line, nearest) in [("0", "line 3"), ("8", "line 7"), ("4000000000", "line 7")] {
        let message = sandbox.fail(&["explain", "clamp.ir", "--dot", line]);
        assert_has(&message, &[&format!("line {line} computes no value"), nearest]);
    }
    assert_has(&sandbox.fail(&["explain", "app.log", "--dot", "5"]), &["vertex, fragment", "--shader"]);
}

#[test]
fn no_color_turns_colour_off_and_a_picture_has_none() {
    let sandbox = app();
    let is_coloured = |extra: &[&str], variables: &[&str]| {
        let mut command = sandbox.command(&["explain", "clamp.ir"]);
        let run = command.args(extra).envs(variables.iter().map(|name| (name, "1"))).assert().success();
        run.get_output().stdout.contains(&0x1b)
    };
    assert!(!is_coloured(&[], &[]));
    assert!(is_coloured(&[], &["CLICOLOR_FORCE"]));
    assert!(!is_coloured(&[], &["CLICOLOR_FORCE", "NO_COLOR"]));
    assert!(!is_coloured(&["--dot", "5"], &["CLICOLOR_FORCE"]));
}

fn glow() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("glow.log", std::fs::read(bundled("tests/requests/glow.frag.log")).unwrap());
    sandbox
}

#[test]
fn the_source_has_the_figures_of_json_and_the_listing_comes_on_request() {
    let sandbox = glow();
    for compiler in ["-O1", "--mesa"] {
        let text = sandbox.succeed(&["explain", "glow.log", compiler]);
        let shader = sandbox.json(&["explain", "glow.log", compiler, "--json"])["shaders"][0].take();
        assert!(text.starts_with("Summary of ") && !text.contains("Code of"), "{text}");
        assert!(section(&text, "Summary")[1].starts_with(&format!("cycles {}", shader["cycles"])));
        let line = shader["source_lines"].as_array().unwrap().iter().find(|line| line["line"] == 13).unwrap();
        let row = format!("{} {} 13 color = sum * scale;", line["cycles"], line["live_registers"]);
        assert!(section(&text, "Source of glow.frag").contains(&row), "{text}");
        assert_has(&section(&text, "Added by the driver").concat(), &["pixel output"]);
        let code = section(&sandbox.succeed(&["explain", "glow.log", compiler, "--listing"]), "Code of");
        assert_has(code.iter().find(|group| group.contains("frsq")).unwrap(), &["from falloff.glsl:2"]);
    }
    assert_has(&sandbox.succeed(&["explain", "glow.log", "-O1", "--dot", "9"]), &["fexp"]);
    assert_has(&app().fail(&["explain", "clamp.ir", "--mesa"]), &["no binary of Mesa's"]);
}

#[test]
fn a_value_that_was_only_selected_is_left_out_of_the_rules() {
    assert!(!section(&app().succeed(&["explain", "clamp.ir"]), "Rules").concat().contains("by frsq"));
}
