import { Icon } from "./icon.js";

/** A peer's address. Only http and https become a link, and it shows where it really leads. */
export function OutsideLink({ url }: { url: string }) {
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) return <code>{url}</code>;
  const { href } = new URL(url);
  return (
    <a class="outside" href={href} target="_blank" rel="noopener noreferrer">
      {href} <Icon name="link" />
    </a>
  );
}
