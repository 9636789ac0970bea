import type { ComponentChildren } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { Icon, type IconName } from './icon.js';

/** A button that opens a popover, which Escape or a click elsewhere closes. `children` are mounted only while it is open. */
export function Menu({ label, icon, children }: { label: string; icon: IconName; children: ComponentChildren }) {
  const [isOpen, setIsOpen] = useState(false);
  const menuRef = useRef<HTMLDivElement>(null);

  useEffect(() => {
    if (!isOpen) return undefined;
    const onClick = (event: MouseEvent) => setIsOpen(event.composedPath().includes(menuRef.current as EventTarget));
    function onKeyDown({ key }: KeyboardEvent): void {
      if (key !== 'Escape') return;
      setIsOpen(false);
      menuRef.current?.querySelector('button')?.focus();
    }
    addEventListener('pointerdown', onClick);
    addEventListener('keydown', onKeyDown);
    return () => {
      removeEventListener('pointerdown', onClick);
      removeEventListener('keydown', onKeyDown);
    };
  }, [isOpen]);

  return (
    <div class="menu" ref={menuRef}>
      <button type="button" class="button" aria-expanded={isOpen} onClick={() => setIsOpen(!isOpen)}>
        <Icon name={icon} /> <span>{label}</span>
      </button>
      {isOpen && <div class="card popover">{children}</div>}
    </div>
  );
}
