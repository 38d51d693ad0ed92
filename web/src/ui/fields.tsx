import { type ComponentProps, type FormEvent, type ReactNode, useId } from "react";

interface Labelled {
  label: string;
  hint?: ReactNode;
}

interface FieldProps extends Labelled {
  children: (props: { id: string; "aria-describedby"?: string }) => ReactNode;
}

function Field({ label, hint, children }: FieldProps): ReactNode {
  const id = useId();
  const hintId = hint ? `${id}-hint` : undefined;
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {children({ id, "aria-describedby": hintId })}
      {hint && <small id={hintId}>{hint}</small>}
    </div>
  );
}

export function TextField({ label, hint, ...rest }: Labelled & ComponentProps<"input">): ReactNode {
  return (
    <Field label={label} hint={hint}>
      {(props) => <input autoComplete="off" {...props} {...rest} />}
    </Field>
  );
}

export function TextArea({ label, hint, ...rest }: Labelled & ComponentProps<"textarea">): ReactNode {
  return (
    <Field label={label} hint={hint}>
      {(props) => <textarea rows={2} {...props} {...rest} />}
    </Field>
  );
}

export function Select({ label, hint, ...rest }: Labelled & ComponentProps<"select">): ReactNode {
  return (
    <Field label={label} hint={hint}>
      {(props) => <select {...props} {...rest} />}
    </Field>
  );
}

interface SwitchProps extends Labelled {
  on: boolean;
  disabled?: boolean;
  /** Ignores presses without giving up the keyboard's focus. */
  busy?: boolean;
  onChange: (on: boolean) => void;
}

export function Switch({ label, hint, on, disabled, busy, onChange }: SwitchProps): ReactNode {
  const id = useId();
  return (
    <div className="item">
      <div className="item-text">
        <label htmlFor={id}>{label}</label>
        {hint && <small id={`${id}-hint`}>{hint}</small>}
      </div>
      <button
        type="button"
        role="switch"
        className="switch"
        id={id}
        aria-checked={on}
        aria-describedby={hint ? `${id}-hint` : undefined}
        disabled={disabled}
        aria-disabled={busy || undefined}
        onClick={() => busy || onChange(!on)}
      />
    </div>
  );
}

interface ChoiceProps<Value> {
  label: string;
  options: Record<Value & string, string>;
  value: Value;
  onChange: (value: Value) => void;
}

/** A few exclusive options, side by side. */
export function Choice<Value extends string>({
  label,
  options,
  value,
  onChange,
}: ChoiceProps<Value>): ReactNode {
  return (
    <fieldset className="choice" aria-label={label}>
      {(Object.keys(options) as Value[]).map((option) => (
        <button type="button" key={option} aria-pressed={option === value} onClick={() => onChange(option)}>
          {options[option]}
        </button>
      ))}
    </fieldset>
  );
}

/** Reads a named field of the form that was sent. */
export type Values = (name: string) => string;

export function Form({
  onSend,
  children,
}: {
  onSend: (values: Values) => void;
  children: ReactNode;
}): ReactNode {
  function send(event: FormEvent<HTMLFormElement>): void {
    event.preventDefault();
    event.stopPropagation();
    const data = new FormData(event.currentTarget);
    onSend((name) => String(data.get(name) ?? ""));
  }
  return (
    <form className="stack" onSubmit={send}>
      {children}
    </form>
  );
}
