import { messageOf } from "@toolyard/core/domain";
import { NodeHtmlMarkdown, type TranslatorConfigFactory } from "node-html-markdown";
import { serveJobs } from "./sandbox-jobs.ts";

export interface HtmlJob {
  html: string;
  url: string;
  /** The Markdown is cut one character past this, so that the caller can tell that there was more. */
  maxLength: number;
}

type Element = Parameters<TranslatorConfigFactory>[0]["node"];

const UNSEEN = "noscript, template, svg, iframe, nav, select, [hidden]";

function toMarkdown({ html, url, maxLength }: HtmlJob): string {
  let title = "";
  // The converter has no step between parsing and translating, so the page is wrapped in an element that supplies one.
  const page: TranslatorConfigFactory = ({ node }) => {
    title ||= node.querySelector("title")?.textContent?.replace(/\s+/g, " ").trim() ?? "";
    tidy(node, url);
    return {};
  };
  const content = html.replace(/<!doctype[^<>]*>|<\?xml[^<>]*>/gi, "");
  const converter = new NodeHtmlMarkdown({ maxConsecutiveNewlines: 2, ignore: ["title"] }, { "whole-page": page });
  const markdown = converter.translate(`<whole-page>${content}</whole-page>`);
  const heading = title && !markdown.startsWith("# ") ? `# ${title}\n\n` : "";
  return (heading + markdown).trim().slice(0, maxLength + 1);
}

/** Drops what a reader would not see or need, and makes links absolute so that they can be fetched in turn. */
function tidy(page: Element, url: string): void {
  for (const element of page.querySelectorAll(UNSEEN)) element.remove();
  const base = URL.parse(page.querySelector("base")?.getAttribute("href") ?? "", url)?.href ?? url;
  for (const attribute of ["href", "src"]) {
    for (const element of page.querySelectorAll(`[${attribute}]`)) {
      const target = URL.parse(element.getAttribute(attribute) ?? "", base);
      if (target && /^(https?|mailto|tel):$/.test(target.protocol)) element.setAttribute(attribute, target.href);
      else element.removeAttribute(attribute);
    }
  }
}

serveJobs(async () => (job: HtmlJob) => {
  try {
    return toMarkdown(job);
  } catch (error) {
    const why = error instanceof RangeError ? "its elements nest too deeply" : messageOf(error);
    throw new Error(`The page cannot be converted to Markdown: ${why}.`);
  }
});
