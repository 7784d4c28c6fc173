// Writes rows of strings as an .xlsx file. Unlike those of a CSV, its cells say that they are text, so
// a spreadsheet neither runs "=1+1" nor turns the id "0071" into 71.

const SCHEMAS = "http://schemas.openxmlformats.org";
const SHEET_SCHEMA = `${SCHEMAS}/spreadsheetml/2006/main`;
const RELATION = `${SCHEMAS}/officeDocument/2006/relationships`;
const MEDIA = "application/vnd.openxmlformats-officedocument.spreadsheetml";
const TEXT_FORMAT = 49;

export function workbook(rows) {
  const cell = (text, column, row) =>
    `<c r="${String.fromCharCode(65 + column)}${row}" s="1" t="inlineStr"><is><t xml:space="preserve">${escaped(text)}</t></is></c>`;
  const lines = rows.map((cells, at) => `<row r="${at + 1}">${cells.map((text, column) => cell(text, column, at + 1)).join("")}</row>`);
  const parts = {
    "[Content_Types].xml": `<Types xmlns="${SCHEMAS}/package/2006/content-types">
      <Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>
      <Override PartName="/xl/workbook.xml" ContentType="${MEDIA}.sheet.main+xml"/>
      <Override PartName="/xl/worksheets/sheet1.xml" ContentType="${MEDIA}.worksheet+xml"/>
      <Override PartName="/xl/styles.xml" ContentType="${MEDIA}.styles+xml"/></Types>`,
    "_rels/.rels": relations({ officeDocument: "xl/workbook.xml" }),
    "xl/_rels/workbook.xml.rels": relations({ worksheet: "worksheets/sheet1.xml", styles: "styles.xml" }),
    "xl/workbook.xml": `<workbook xmlns="${SHEET_SCHEMA}" xmlns:r="${RELATION}">
      <sheets><sheet name="Sheet1" sheetId="1" r:id="worksheet"/></sheets></workbook>`,
    // The text format keeps a cell text when someone edits it, or adds a row.
    "xl/styles.xml": `<styleSheet xmlns="${SHEET_SCHEMA}">
      <fonts><font/></fonts><fills><fill><patternFill patternType="none"/></fill></fills><borders><border/></borders>
      <cellStyleXfs><xf/></cellStyleXfs>
      <cellXfs><xf numFmtId="0" xfId="0"/><xf numFmtId="${TEXT_FORMAT}" xfId="0" applyNumberFormat="1"/></cellXfs>
      <cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`,
    "xl/worksheets/sheet1.xml": `<worksheet xmlns="${SHEET_SCHEMA}">
      <cols><col min="1" max="${rows[0].length}" width="36" customWidth="1" style="1"/></cols>
      <sheetData>${lines.join("")}</sheetData></worksheet>`,
  };
  return new Blob(zip(parts), { type: `${MEDIA}.sheet` });
}

function relations(targetOfType) {
  const listed = Object.entries(targetOfType).map(
    ([type, target]) => `<Relationship Id="${type}" Type="${RELATION}/${type}" Target="${target}"/>`,
  );
  return `<Relationships xmlns="${SCHEMAS}/package/2006/relationships">${listed.join("")}</Relationships>`;
}

// What XML cannot hold is written as _x001F_, and so is the first sign of a text that looks like that.
function escaped(text) {
  const hex = (sign) => sign.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0");
  return text
    .replace(/_(?=x[0-9A-Fa-f]{4})|[\0-\x08\v\f\x0e-\x1f\ufffe\uffff]/g, (sign) => `_x${hex(sign)}_`)
    .replace(/[&<>\r]/g, (sign) => `&#x${hex(sign)};`);
}

// The pieces of an archive without compression.
function zip(textOfPath) {
  const short = (number) => [number & 255, (number >>> 8) & 255];
  const long = (number) => [...short(number), ...short(number >>> 16)];
  const zeros = (length) => Array(length).fill(0);
  const [version, firstDayOf1980] = [short(20), short(33)];
  const [files, directory] = [[], []];
  let offset = 0;
  for (const [path, text] of Object.entries(textOfPath)) {
    const [name, data] = [path, text].map((each) => new TextEncoder().encode(each));
    const size = long(data.length);
    const facts = [...version, ...zeros(6), ...firstDayOf1980, ...long(crc32(data)), ...size, ...size, ...short(name.length), 0, 0];
    const header = Uint8Array.of(...long(0x04034b50), ...facts, ...name);
    directory.push(...long(0x02014b50), ...version, ...facts, ...zeros(10), ...long(offset), ...name);
    files.push(header, data);
    offset += header.length + data.length;
  }
  const count = short(Object.keys(textOfPath).length);
  const end = [...long(0x06054b50), ...zeros(4), ...count, ...count, ...long(directory.length), ...long(offset), 0, 0];
  return [...files, Uint8Array.of(...directory, ...end)];
}

function crc32(bytes) {
  let sum = ~0;
  for (const byte of bytes) {
    sum ^= byte;
    for (let bit = 0; bit < 8; bit++) sum = (sum >>> 1) ^ (sum & 1 ? 0xedb88320 : 0);
  }
  return ~sum;
}
