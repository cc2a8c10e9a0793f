// Readers and writers of PDF, Office, HTML and other text.

import { digestOf, failureOf } from "../helpers.js";

const PAGE = `<!doctype html><title>Th&eacute;</title><nav><a href="/">Home</a></nav><article><h1>Thé</h1>
  ${"<p>Boil the <b>water</b>, let it cool a little, and pour it over the <a href=leaves>leaves</a>.".repeat(8)}
  <ul><li>Green<li>Black &amp; <em>strong</em></ul><pre><code>brew(3)</code></pre></article>`;

async function newPdf() {
  const { PDFDocument, StandardFonts } = await import("pdf-lib");
  const pdf = await PDFDocument.create({ updateMetadata: false });
  pdf.setTitle("Thé 🍵");
  const font = await pdf.embedFont(StandardFonts.Helvetica);
  for (const line of ["Boil the water", "Pour the thé"]) pdf.addPage().drawText(line, { x: 50, y: 700, font });
  return pdf.save();
}

async function newDocx() {
  const { default: JSZip } = await import("jszip");
  const body = "<w:p><w:r><w:t>Boil the </w:t></w:r><w:r><w:rPr><w:b/></w:rPr><w:t>thé</w:t></w:r></w:p>";
  const xml = `<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"><w:body>${body}</w:body></w:document>`;
  return new JSZip().file("word/document.xml", xml, { date: new Date(1e12), createFolders: false }).generateAsync({ type: "nodebuffer", compression: "DEFLATE" });
}

export default {
  "pdf-lib": async () => digestOf(await newPdf()),

  async unpdf() {
    const { extractText, getDocumentProxy, getMeta } = await import("unpdf");
    const pdf = await getDocumentProxy(await newPdf());
    return [await extractText(pdf), (await getMeta(pdf)).info.Title, await failureOf(() => getDocumentProxy(new Uint8Array(9)))];
  },

  jszip: async () => digestOf(await newDocx()),

  async mammoth() {
    const { default: mammoth } = await import("mammoth");
    return mammoth.convertToHtml({ buffer: await newDocx() });
  },

  async exceljs() {
    const { Workbook } = (await import("exceljs")).default;
    const written = new Workbook();
    written.addWorksheet("Thé").addRows([["name", "made", "price"], ["宇治", new Date(1e12), { formula: "1+0.5", result: 1.5 }]]);
    const read = await new Workbook().xlsx.load(await written.xlsx.writeBuffer());
    return [read.getWorksheet("Thé").getSheetValues(), `${await read.csv.writeBuffer()}`];
  },

  async cheerio() {
    const { loadBuffer } = await import("cheerio");
    const $ = loadBuffer(Buffer.from(PAGE, "latin1"));
    return [$("h1").text(), $("li:last-child").html(), $.html()];
  },

  async jsdom() {
    const { JSDOM } = await import("jsdom");
    const script = "<script>document.title += [1, 2].map((n) => n * 2) + (window === this)</script>";
    const { window } = new JSDOM(`${PAGE}<style>b { color: red }</style>${script}`, { url: "https://example.com/tea/", runScripts: "dangerously" });
    const { document } = window;
    return [document.title, document.querySelector("p > a").href, window.getComputedStyle(document.querySelector("b")).color];
  },

  async readability() {
    const [{ Readability }, { JSDOM }] = await Promise.all([import("@mozilla/readability"), import("jsdom")]);
    return new Readability(new JSDOM(PAGE, { url: "https://example.com/tea/" }).window.document).parse();
  },

  async turndown() {
    const { default: Turndown } = await import("turndown");
    return new Turndown({ codeBlockStyle: "fenced" }).turndown(PAGE);
  },

  async yaml() {
    const { parse, stringify } = await import("yaml");
    const value = parse("base: &base { size: 0x10, made: !!timestamp 2001-09-09 }\npot:\n  <<: *base\n  photo: !!binary AP8=\n  note: >\n    thé\n    🍵\n", { merge: true });
    return [value, stringify(value), await failureOf(() => parse("a: [1"))];
  },

  async ajv() {
    const { default: Ajv } = await import("ajv");
    const validate = new Ajv({ allErrors: true }).compile({ type: "object", required: ["size"], properties: { name: { type: "string", pattern: "^\\p{L}+$", maxLength: 3 } } });
    return [validate({ size: 1, name: "thé" }), validate({ name: "thé 🍵" }), validate.errors];
  },

  async "iconv-lite"() {
    const { default: iconv } = await import("iconv-lite");
    return ["shift_jis", "gb18030", "utf-16be", "utf-7", "koi8-r"].map((name) => {
      const bytes = iconv.encode("宇治 чай", name);
      return [bytes.toString("hex"), iconv.decode(bytes, name)];
    });
  },
};
