from tests.support.chatter import netmon


def test_a_misspelt_command_leads_to_the_right_one():
    done = netmon("detcet")
    assert done.returncode == 2
    assert "did you mean 'detect'?" in done.stderr
