//! The modules of the host and of the suite depend one way.

use std::path::Path;

/// Each module may use only those before it.
const HOST: &str = "excerpt ids platform turn world error store rules core http engine openbot winclaw control console data_dir host cli";
const SUITE: &str = "pattern report wire host runner drive generate checks suite snapshot client puppet cli";

#[test]
fn the_suites_modules_depend_one_way() {
    assert_order("conformance/src", SUITE);
}

#[test]
fn the_hosts_modules_depend_one_way() {
    assert_order("reference/host/src", HOST);
}

fn assert_order(folder: &str, order: &str) {
    let (source, order) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(folder), Vec::from_iter(order.split(' ')));
    let mut faults = Vec::new();
    for file in walkdir::WalkDir::new(&source).into_iter().flatten().map(|entry| entry.into_path()) {
        let inside = file.strip_prefix(&source).unwrap().with_extension("");
        let names = Vec::from_iter(inside.iter().map(|name| name.to_str().unwrap()));
        if file.extension().is_none_or(|it| it != "rs")
            || names.contains(&"tests")
            || ["lib", "main"].contains(&names[0])
        {
            continue;
        }
        let place = order.iter().position(|it| *it == names[0]);
        let allowed = &order[..=place.unwrap_or_else(|| panic!("`{}` has no place in the order", names[0]))];
        // The last module may use all that the library exports.
        if allowed.len() == order.len() {
            continue;
        }
        let text = std::fs::read_to_string(&file).unwrap();
        let code = Vec::from_iter(text.lines().filter(|line| !line.trim_start().starts_with("//"))).join(" ");
        // This many steps up from the file is the root of the crate too.
        let up = "super::".repeat(names.len() - usize::from(names.last() == Some(&"mod")));
        let own_code = code.split("#[cfg(test)] mod tests {").next().unwrap();
        for path in own_code.split("crate::").skip(1).chain(own_code.split(&up).skip(1)) {
            let unknown = first_names(path).into_iter().filter(|used| !allowed.contains(used));
            faults.extend(unknown.map(|used| format!("{} uses `{used}`", inside.display())));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

/// What a path begins with. A group in braces has several beginnings.
fn first_names(path: &str) -> Vec<&str> {
    let first_name =
        |path| str::split(str::trim_start(path), |c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
    let Some(group) = path.strip_prefix('{') else { return vec![first_name(path)] };
    let mut depth = 0;
    let is_separator = |c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    };
    group.split(';').next().unwrap().split(is_separator).map(first_name).filter(|name| !name.is_empty()).collect()
}
