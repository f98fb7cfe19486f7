from colorsearch.library.models import Token


def test_reloading_the_new_token_page_makes_no_second_token(staff_client):
    form = {"name": "CI", "user": staff_client.session["_auth_user_id"]}

    first, second = (staff_client.post("/admin/library/token/add/", form).text for _ in range(2))

    assert ("cs_" in first, "cs_" in second, Token.objects.count()) == (True, False, 1)
    assert "cannot be shown again" in second
