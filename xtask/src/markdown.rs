/// A Markdown table, with no final newline.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let line = |cells: [String; N]| {
        format!("| {} |", cells.map(|cell| cell.replace('|', r"\|").replace('\n', " ")).join(" | "))
    };
    let head = [header, ["---"; N]].map(|cells| cells.map(String::from));
    head.into_iter().chain(rows).map(line).collect::<Vec<_>>().join("\n")
}
