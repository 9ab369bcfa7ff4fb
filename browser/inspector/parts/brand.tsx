export function Brand() {
  return (
    <a class="brand" href={location.pathname} title="Open another room">
      <svg viewBox="0 0 16 16" aria-hidden="true">
        <rect width="16" height="16" rx="4" />
        <path d="M4 4h8v2H9v6H7V6H4z" />
      </svg>
      <span>toolroom</span>
    </a>
  );
}
