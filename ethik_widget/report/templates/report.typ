// Sets the blocks of report/blocks.py. Their text is data, and is never read as markup.
#let doc = json("document.json")
#let muted = rgb("#5b6575")
#let rule = rgb("#dde1e8")
#let color-of(verdict) = rgb(doc.colors.at(verdict, default: "#5b6575"))

// With no date, the same inputs give the same bytes.
#set document(title: doc.title, date: none)
#set text(font: "DejaVu Sans", size: 8.5pt, fill: rgb("#1c2330"), lang: "en", hyphenate: false)
#set par(leading: 0.55em, spacing: 0.9em)
#set page(
  paper: "a4",
  margin: (x: 17mm, top: 17mm, bottom: 20mm),
  footer: context text(7pt, fill: muted, grid(
    columns: (1fr, auto), gutter: 2em, doc.title, counter(page).display("1 / 1", both: true),
  )),
)
#show heading.where(level: 1): set text(12.5pt)
#show heading.where(level: 2): set text(9.5pt)
#show heading: set block(above: 1.5em, below: 0.8em)

// A long name with no spaces may break, rather than leave its cell. A space of no width does that
// and leaves the order of Arabic and Hebrew letters alone.
#let loose(words, longest: 40) = words.replace(
  regex("\\S{" + str(longest) + ",}"),
  found => found.text.clusters().chunks(calc.max(calc.quo(longest, 3), 1)).map(array.join).join("\u{200b}"),
)

#let set-table(part) = {
  let size = if part.header.len() > 6 { 7pt } else { 8pt }
  let fits = part.widths.map(width => int(480pt * width / part.widths.sum() / (0.78 * size)))
  set text(size)
  table(
    columns: part.widths.map(width => width * 1fr),
    align: (x, y) => (if x == 0 or part.align == "left" { left } else { right })
      + (if y == 0 { bottom } else { top }),
    inset: (x: 3.5pt, y: 3.5pt),
    stroke: (x, y) => (bottom: if y == 0 { 0.7pt } else { 0.4pt + rule }),
    table.header(..part.header.zip(fits).map(((name, fit)) => strong(loose(name, longest: fit)))),
    ..part.rows.map(row => row.zip(fits).map(((cell, fit)) => {
      let judged = cell.verdict != ""
      table.cell(breakable: false, fill: if judged { color-of(cell.verdict).lighten(91%) }, {
        set text(fill: color-of(cell.verdict).darken(25%)) if judged
        text(weight: if cell.verdict in ("fail", "unclear") { 700 } else { 400 }, loose(cell.text, longest: fit + 2))
        if cell.note != "" {
          linebreak()
          text(0.85em, fill: muted, loose(cell.note, longest: fit + 4))
        }
      })
    })).flatten(),
  )
}

#block(below: 1.1em, text(18pt, weight: 700, loose(doc.title, longest: 30)))
#for part in doc.blocks {
  if part.kind == "heading" {
    heading(level: part.level, loose(part.text))
  } else if part.kind == "paragraph" {
    let fill = if part.is_quiet { muted } else { rgb("#1c2330") }
    block(sticky: part.leads, par(text(fill: fill, loose(part.text))))
  } else if part.kind == "banner" {
    let color = color-of(part.verdict)
    block(width: 100%, inset: 9pt, fill: color.lighten(91%), stroke: (left: 3.5pt + color), {
      text(14pt, weight: 700, fill: color.darken(25%), part.text)
      linebreak()
      part.detail
    })
  } else if part.kind == "items" {
    block(breakable: part.items.len() > 12, sticky: part.leads, list(..part.items.map(loose)))
  } else if part.kind == "table" {
    // A table that fits a third of a page is not split, so that it leaves no row behind.
    block(breakable: part.rows.len() > 12, set-table(part))
  } else if part.kind == "picture" {
    let room = 498 / part.images.len()
    block(breakable: false, grid(columns: part.images.len(), ..part.images.map(one => {
      image(one.source, width: calc.min(0.82 * one.width, room) * 1pt, alt: one.alt)
    })))
  } else if part.kind == "signatures" {
    let line-for(name) = block(width: 100%, inset: (top: 3pt), stroke: (top: 0.5pt), {
      loose(name)
      text(7pt, fill: muted, [ · signature and date])
    })
    let count = calc.min(calc.max(part.names.len(), 2), 3)
    block(breakable: false, above: 30pt, below: 14pt, grid(
      columns: (1fr,) * count, column-gutter: 18pt, row-gutter: 30pt, ..part.names.map(line-for),
    ))
  } else {
    pdf.attach(part.name, bytes(part.text), mime-type: "application/json", description: "The suite")
    par(text(fill: muted, part.words))
  }
}
